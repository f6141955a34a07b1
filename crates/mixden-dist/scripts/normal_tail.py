"""Print NORMAL_TAIL, the polynomial of the normal tail in src/family/normal.rs. Needs mpmath."""

import mpmath as mp

PIVOT = 5
TERMS = 24


def remainder(v: mp.mpf) -> mp.mpf:
    """P(v), where Phi(-t) exp(t^2 / 2) = (1 - u)(1/2 + u P(2u - 1)) and u = t / (t + PIVOT)."""
    u = (v + 1) / 2
    t = PIVOT * u / (1 - u)
    return (mp.ncdf(-t) * mp.exp(t * t / 2) / (1 - u) - 0.5) / u


if __name__ == "__main__":
    mp.mp.dps = 60
    # The upper end is t = 45, beyond which the tail underflows.
    coefficients, error = mp.chebyfit(
        remainder, [-1 + 1e-25 * mp.mpf(1), 0.8], TERMS, error=True, asc=True
    )
    print(f"// Largest error of the fit: {float(error):.0e}.")
    print(f"const NORMAL_TAIL: [f64; {TERMS}] = {[float(c) for c in coefficients]};")
