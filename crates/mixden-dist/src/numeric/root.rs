//! The root finder: a bracket that safeguards whatever steps a method proposes.

/// Enough for bisection alone to cross the whole range of `f64` twice.
const MAX_STEPS: usize = 5000;

/// What a method learns at one point.
pub(crate) enum RootProbe {
    Found(f64),
    /// The side on which the root lies, and the step proposed; NaN proposes none.
    Step {
        is_above: bool,
        step: f64,
    },
}

/// Searches from `at`, or gives the last bracket once no number is left inside it. Its ends may
/// be infinite or very far, so no step is longer than `reach`, which triples when it binds.
#[inline(always)]
pub(crate) fn find_root(
    [mut low, mut high]: [f64; 2],
    mut at: f64,
    mut reach: f64,
    mut probe: impl FnMut(f64) -> RootProbe,
) -> Result<f64, [f64; 2]> {
    let mut last_steps = [f64::INFINITY; 2];
    for _ in 0..MAX_STEPS {
        let (is_above, step) = match probe(at) {
            RootProbe::Found(root) => return Ok(root),
            RootProbe::Step { is_above, step } => (is_above, step),
        };
        *(if is_above { &mut low } else { &mut high }) = at;
        let (room, is_inside) = (high - low, |x: f64| low < x && x < high);
        let is_converging = room.is_infinite() || step.abs() <= 0.5 * last_steps[0];
        let length = reach.max(4.0 * f64::EPSILON * at.abs());
        let next = if is_inside(at + step) && is_converging && step.abs() <= reach {
            at + step
        } else if length < 0.5 * room {
            reach = (3.0 * length).min(f64::MAX);
            (if is_above { at + length } else { at - length }).clamp(f64::MIN, f64::MAX)
        } else {
            low.midpoint(high)
        };
        if !is_inside(next) {
            break;
        }
        (last_steps, at) = ([last_steps[1], (next - at).abs()], next);
    }
    Err([low, high])
}

/// Where `f` is within `tolerance` of zero, by secant steps, between two (point, value) pairs of
/// opposite sign. One point may be infinite, and is the answer if the sign never changes.
pub fn crossing(f: impl Fn(f64) -> f64, mut ends: [(f64, f64); 2], tolerance: f64) -> f64 {
    ends.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    let [near, mut last] = ends;
    let (bracket, rises) =
        ([near.0.min(last.0), near.0.max(last.0)], (near.1 < 0.0) == (near.0 < last.0));
    let root = find_root(bracket, near.0, 1.0 + near.0.abs(), |x| {
        let value = if x == near.0 { near.1 } else { f(x) };
        let step = value * ((last.0 - x) / (value - last.1));
        last = (x, value);
        match value.abs() <= tolerance {
            true => RootProbe::Found(x),
            false => RootProbe::Step { is_above: (value < 0.0) == rises, step },
        }
    });
    root.unwrap_or_else(|[low, high]| if high.is_infinite() { high } else { low })
}
