//! Chooses the centres of a KMN from the training targets.

use std::collections::HashSet;

use mixden_data::Result;
use rand::seq::index;
use rand::{Rng, RngExt};

use crate::limits;
use crate::options::choices::CenterSampling;

/// Rows that k-means looks at for each centre, and at the least.
const ROWS_PER_CENTER: usize = 40;
const LEAST_ROWS: usize = 2_000;
/// Rows that farthest-point sampling looks at, and the most that k-means does.
const MOST_ROWS: usize = 20_000;
/// Points that agglomerative clustering looks at, likewise; its memory is quadratic.
const LINKAGE_POINTS: usize = 2_000;
/// Rounds of Lloyd's algorithm. Centres need to cover the data, not to converge.
const LLOYD_ROUNDS: usize = 12;
/// A point is blurred toward one of this many nearest to it or, on a line, this share of all.
const NEIGHBOURS: usize = 8;
const BLUR_SHARE: f64 = 0.125;

type Point<'a> = &'a [f64];

/// Points drawn between those of a small table and their neighbours; a larger table's own.
///
/// Centres that few rows decide would lie on those rows, and so flatter the ones that are held out.
/// Values that repeat more than once stay as they are, and so do the edges.
pub(crate) fn blurred(points: Vec<f64>, dims: usize, rng: &mut impl Rng) -> Vec<f64> {
    let rows = Vec::from_iter(points.chunks_exact(dims));
    if !(NEIGHBOURS + 1..LEAST_ROWS).contains(&rows.len()) {
        return points;
    }
    let share = rows.len() as f64 * BLUR_SHARE;
    let reach = if dims == 1 { NEIGHBOURS.max(share as usize) } else { NEIGHBOURS };
    let mut drawn = edges(&points, dims).concat();
    for own in &rows {
        let mut others = Vec::from_iter(rows.iter().map(|it| (squared_distance(own, it), it)));
        let is_tied = others.iter().filter(|other| other.0 == 0.0).count() > 2;
        others.select_nth_unstable_by(reach, |a, b| a.0.total_cmp(&b.0));
        for _ in 0..LEAST_ROWS.div_ceil(rows.len()) {
            let other = if is_tied { own } else { others[rng.random_range(0..=reach)].1 };
            let part = rng.random::<f64>();
            drawn.extend(own.iter().zip(*other).map(|(own, other)| own + part * (other - own)));
        }
    }
    drawn
}

/// Distinct centres for `points`, which has `dims` values a row; likewise row by row, ascending.
///
/// There are `n_centers` of them, edges included, unless there are fewer distinct points.
/// `All` ignores `n_centers`. With no points, the one centre is the origin.
pub(crate) fn choose(
    points: &[f64],
    dims: usize,
    method: CenterSampling,
    n_centers: usize,
    keep_edges: bool,
    rng: &mut impl Rng,
) -> Result<Vec<f64>> {
    if points.is_empty() {
        return Ok(vec![0.0; dims]);
    }
    let rows = || points.chunks_exact(dims);
    let most = if method == CenterSampling::All { limits::ALL_CENTERS.most } else { n_centers };
    let few = distinct(rows(), most + 1);
    if few.len() <= most {
        return Ok(flatten(few));
    }
    if method == CenterSampling::All {
        limits::ALL_CENTERS.check(count_distinct(rows()))?;
    }
    let mut edges = if keep_edges { edges(points, dims) } else { Vec::new() };
    edges.truncate(n_centers);
    let wanted = n_centers - edges.len();
    let size = match method {
        CenterSampling::Distance => MOST_ROWS,
        _ => (ROWS_PER_CENTER * wanted).clamp(LEAST_ROWS, MOST_ROWS),
    };
    let drawn = index::sample(rng, rows().len(), size.min(rows().len()));
    let sample: Vec<Point> = drawn.iter().map(|row| &points[row * dims..][..dims]).collect();
    let inner: Vec<Point> = sample.iter().copied().filter(|row| !edges.contains(row)).collect();
    let found = match method {
        _ if wanted == 0 || inner.is_empty() => Vec::new(),
        CenterSampling::All | CenterSampling::Random => Vec::new(),
        CenterSampling::KMeans => k_means(&inner, wanted, rng),
        CenterSampling::Agglomerative => agglomerate(&inner, wanted),
        CenterSampling::Distance => spread_out(&inner, &edges, wanted, farthest).concat(),
    };
    // The sample is in random order, so it both is the random choice and fills any shortfall.
    let candidates = edges.into_iter().chain(found.chunks_exact(dims)).chain(sample).chain(few);
    Ok(flatten(distinct(candidates, n_centers)))
}

/// The first `most` distinct points.
fn distinct<'a>(points: impl Iterator<Item = Point<'a>>, most: usize) -> Vec<Point<'a>> {
    let mut seen = HashSet::new();
    let mut key = Vec::new();
    let is_new = |point: &Point| {
        key.clear();
        key.extend(point.iter().map(|value| (value + 0.0).to_bits()));
        !seen.contains(&key) && seen.insert(key.clone())
    };
    points.filter(is_new).take(most).collect()
}

fn sort(points: &mut [Point]) {
    points.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
}

fn count_distinct<'a>(points: impl Iterator<Item = Point<'a>>) -> usize {
    let mut points: Vec<_> = points.collect();
    sort(&mut points);
    points.dedup();
    points.len()
}

fn flatten(mut points: Vec<Point>) -> Vec<f64> {
    sort(&mut points);
    points.concat()
}

/// The points that are least and greatest along each axis.
fn edges(points: &[f64], dims: usize) -> Vec<Point<'_>> {
    let extremes = (0..dims).flat_map(|axis| {
        let order = |a: &Point, b: &Point| a[axis].total_cmp(&b[axis]);
        [points.chunks_exact(dims).min_by(order), points.chunks_exact(dims).max_by(order)]
    });
    distinct(extremes.flatten(), 2 * dims)
}

fn squared_distance(a: Point, b: Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

fn farthest(gaps: &[f64]) -> usize {
    (0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b])).unwrap_or(0)
}

/// Takes points one by one. `pick` sees each point's squared distance from the nearest one taken.
fn spread_out<'a>(
    points: &[Point<'a>],
    taken: &[Point],
    count: usize,
    mut pick: impl FnMut(&[f64]) -> usize,
) -> Vec<Point<'a>> {
    let approach = |gaps: &mut [f64], center: Point| {
        let pairs = gaps.iter_mut().zip(points);
        pairs.for_each(|(gap, point)| *gap = gap.min(squared_distance(point, center)));
    };
    let mut gaps = vec![f64::INFINITY; points.len()];
    let mut chosen = if taken.is_empty() { vec![points[0]] } else { Vec::new() };
    taken.iter().chain(&chosen).for_each(|center| approach(&mut gaps, center));
    while chosen.len() < count && gaps.iter().any(|&gap| gap > 0.0) {
        let center = points[pick(&gaps)];
        approach(&mut gaps, center);
        chosen.push(center);
    }
    chosen
}

/// Lloyd's algorithm from a k-means++ start (Arthur and Vassilvitskii 2007).
fn k_means(points: &[Point], count: usize, rng: &mut impl Rng) -> Vec<f64> {
    let in_proportion = |gaps: &[f64]| {
        let mut remaining = rng.random::<f64>() * gaps.iter().sum::<f64>();
        let reached = gaps.iter().position(|gap| {
            remaining -= gap;
            remaining < 0.0
        });
        reached.unwrap_or_else(|| farthest(gaps))
    };
    let mut centers = spread_out(points, &[], count, in_proportion).concat();
    for _ in 0..LLOYD_ROUNDS {
        let clusters = points.iter().map(|point| nearest(&centers, point));
        let moved = means(points, clusters, count);
        if moved == centers {
            break;
        }
        centers = moved;
    }
    centers
}

pub(super) fn nearest(centers: &[f64], point: Point) -> usize {
    let distances = centers.chunks_exact(point.len()).map(|center| squared_distance(center, point));
    let closer = |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
    distances.enumerate().fold((0, f64::INFINITY), closer).0
}

/// The means of complete-linkage clusters.
fn agglomerate(points: &[Point], count: usize) -> Vec<f64> {
    let points = distinct(points.iter().copied(), LINKAGE_POINTS.max(count));
    let size = points.len();
    if size <= count {
        return points.concat();
    }
    // Complete linkage depends only on the order of the distances, so squares will do.
    let mut distances = Vec::with_capacity(size * (size - 1) / 2);
    for (index, a) in points.iter().enumerate() {
        let squares = points[index + 1..].iter().map(|b| squared_distance(a, b) as f32);
        distances.extend(squares.map(|square| square.min(f32::MAX / 2.0)));
    }
    let tree = kodama::linkage(&mut distances, size, kodama::Method::Complete);
    // Step `i` makes the cluster `size + i`. Going backwards hands each root down to its points.
    let mut roots: Vec<usize> = (0..2 * size - count).collect();
    for (index, step) in tree.steps()[..size - count].iter().enumerate().rev() {
        roots[step.cluster1] = roots[size + index];
        roots[step.cluster2] = roots[size + index];
    }
    means(&points, roots[..size].iter().copied(), roots.len())
}

/// The mean of each of the clusters `0..count` that has any points.
fn means(points: &[Point], clusters: impl Iterator<Item = usize>, count: usize) -> Vec<f64> {
    let dims = points[0].len();
    let (mut sums, mut sizes) = (vec![0.0; count * dims], vec![0.0; count]);
    for (point, cluster) in points.iter().zip(clusters) {
        sizes[cluster] += 1.0;
        sums[cluster * dims..].iter_mut().zip(*point).for_each(|(sum, value)| *sum += value);
    }
    let filled = sums.chunks_exact(dims).zip(sizes).filter(|(_, size)| *size > 0.0);
    filled.flat_map(|(sum, size)| sum.iter().map(move |sum| sum / size)).collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use CenterSampling::{Agglomerative, All, Distance, KMeans, Random};

    fn centers(
        points: &[f64],
        dims: usize,
        how: CenterSampling,
        n: usize,
        edges: bool,
    ) -> Vec<f64> {
        choose(points, dims, how, n, edges, &mut Xoshiro256PlusPlus::seed_from_u64(0)).unwrap()
    }

    #[test]
    fn each_method_gives_its_textbook_answer() {
        let points = [0.0, 1.0, 2.0, 100.0, 102.0, 104.0, 300.0, 301.0];
        assert_eq!(centers(&points, 1, KMeans, 3, false), [1.0, 102.0, 300.5]);
        assert_eq!(centers(&points, 1, Distance, 3, true), [0.0, 104.0, 301.0]);
        assert_eq!(centers(&points.repeat(2), 1, All, 3, false), points);
        assert!(centers(&points, 1, Random, 3, false).iter().all(|c| points.contains(c)));
        // Single linkage would chain the first four together.
        let chain = [0.0, 2.0, 5.0, 9.0, 13.5];
        assert_eq!(centers(&chain, 1, Agglomerative, 3, false), [1.0, 7.0, 13.5]);
    }

    #[test]
    fn a_million_rows_give_distinct_centres_with_the_edges_among_them() {
        let mut points: Vec<f64> = (0..2_000_000).map(|index| f64::from(index).sin()).collect();
        (points[1_000], points[2_001]) = (-7.0, 9.0);
        for method in [Random, KMeans, Agglomerative, Distance] {
            let found = centers(&points, 2, method, 20, true);
            assert_eq!(count_distinct(found.chunks(2)), 20);
            assert!(found[0] == -7.0 && found.contains(&9.0), "{method:?}");
        }
    }

    #[test]
    fn all_is_refused_past_its_limit() {
        let points: Vec<f64> = (0..6_000).map(f64::from).collect();
        let error = choose(&points, 1, All, 1, false, &mut Xoshiro256PlusPlus::seed_from_u64(0));
        assert!(error.unwrap_err().to_string().contains("is 6000, above the limit of 5000; use"));
    }
}
