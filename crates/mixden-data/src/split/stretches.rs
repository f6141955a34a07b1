//! Stretches of time, whose rows are held out together since they are alike.

use crate::empirical::sample::evenly;
use crate::empirical::spread::Sorted;
use crate::error::Result;
use crate::rows::inputs::Inputs;
use crate::rows::observed::Observed;
use crate::schema::{Encoding, Schema};

/// Fewer would let one odd stretch decide; more would be short, and much like their neighbours.
const STRETCHES_PER_TEST: f64 = 4.0;
/// Stretches are held out only if no time has more than one in this many of the rows.
const FEWEST_TIMES: usize = 4;
/// A date input with fewer values is more like a category, each of which every member should see.
const FEWEST_DATES: usize = 25;
/// The rows on which several dates are compared.
const COMPARED_ROWS: usize = 32_768;

/// Each row's group, or else its stretch of time, for tests that hold `share` of `rows`; `None` if
/// the rows are independent.
pub fn clusters(observed: &Observed, rows: &[u32], share: f64) -> Option<Vec<u32>> {
    observed.groups.clone().or_else(|| stretches(observed.times.as_ref()?, rows, share))
}

/// Each row's stretch of the date input along which rows are most alike, if there is one. `read`
/// gives some numeric slots of every row.
pub fn dated_stretches(
    schema: &Schema,
    observed: &Observed,
    share: f64,
    read: impl Fn(&[usize]) -> Result<Inputs>,
) -> Result<Option<Vec<u32>>> {
    let mut best: Option<(f64, Vec<u32>)> = None;
    for input in schema.inputs() {
        // The trend keeps the order of the dates.
        let (Encoding::Date(date), Some(trend)) = (&input.encoding, input.slots().continuous)
        else {
            continue;
        };
        let slots = &[trend, input.slots().other.start][..1 + usize::from(date.trend.has_gaps)];
        let time = |row: &[f32]| match row {
            [_, gap] if *gap != 0.0 => f64::NAN,
            _ => row[0].into(),
        };
        let times = Vec::from_iter(read(slots)?.numeric.chunks_exact(slots.len()).map(time));
        let mut dated = Vec::from_iter(0..times.len() as u32);
        dated.retain(|&row| !times[row as usize].is_nan());
        dated.sort_by(|&a, &b| times[a as usize].total_cmp(&times[b as usize]));
        let dates = dated.chunk_by(|&a, &b| times[a as usize] == times[b as usize]).count();
        if dates >= FEWEST_DATES
            && let Some(stretches) = stretches(&times, &dated, share)
        {
            let found = (likeness(observed, &dated, share), stretches);
            best = best.into_iter().chain([found]).max_by(|a, b| a.0.total_cmp(&b.0));
        }
    }
    Ok(best.map(|(_, stretches)| stretches))
}

/// Each row's stretch, of about equal `rows`; `None` if one time has too many to hold out. Rows
/// with no time are dealt among the stretches.
fn stretches(times: &[f64], rows: &[u32], share: f64) -> Option<Vec<u32>> {
    let Sorted(sorted) = Sorted::of(rows.iter().map(|&row| times[row as usize]));
    let most = sorted.chunk_by(|a, b| a == b).map(<[f64]>::len).max()?;
    let count = (STRETCHES_PER_TEST / share) as usize;
    let mut starts = Vec::from_iter((0..count).map(|index| sorted[index * sorted.len() / count]));
    starts.dedup();
    let stretch = |(row, &time): (usize, &f64)| match time.is_nan() {
        true => 1 + (row % starts.len()) as u32,
        false => starts.partition_point(|&start| start <= time) as u32,
    };
    (most * FEWEST_TIMES <= sorted.len()).then(|| times.iter().enumerate().map(stretch).collect())
}

/// How much closer the targets' ranks are for neighbours among the `dated` rows, which are in
/// order, than for rows a stretch apart. That is what random held-out rows would leak. A smooth
/// effect, as of a date of birth, barely counts.
fn likeness(observed: &Observed, dated: &[u32], share: f64) -> f64 {
    let apart = ((dated.len() as f64 * share / STRETCHES_PER_TEST) as usize).max(1);
    let firsts = evenly(&Vec::from_iter(0..(dated.len() - apart) as u32), COMPARED_ROWS);
    let gain = |target: usize| {
        let value = |place: usize| observed.target(dated[place] as usize)[target];
        let Sorted(sorted) = Sorted::of(firsts.iter().map(|&first| value(first as usize)));
        let rank = |place| sorted.partition_point(|&other| other < value(place)) as f64;
        let gains = firsts.iter().map(|&first| {
            let [own, next, far] = [0, 1, apart].map(|step| rank(first as usize + step));
            (own - far).abs() - (own - next).abs()
        });
        gains.sum::<f64>() / (firsts.len() as f64).powi(2)
    };
    (0..observed.dims).map(gain).sum::<f64>() * dated.len() as f64
}
