//! The highest point of a function of one number.

/// Each step shrinks the range to this share.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// Where `f`, which has one peak, is highest in a range, to within `tolerance`; and its value there.
pub(crate) fn peak(
    [mut low, mut high]: [f64; 2],
    tolerance: f64,
    f: impl Fn(f64) -> f64,
) -> (f64, f64) {
    let at = |x: f64| (x, f(x));
    let (mut left, mut right) = (at(high - GOLDEN * (high - low)), at(low + GOLDEN * (high - low)));
    while right.0 - left.0 > tolerance {
        if left.1 > right.1 {
            (high, right) = (right.0, left);
            left = at(high - GOLDEN * (high - low));
        } else {
            (low, left) = (left.0, right);
            right = at(low + GOLDEN * (high - low));
        }
    }
    if left.1 > right.1 { left } else { right }
}
