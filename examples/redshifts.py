"""Galaxies' redshifts from six magnitudes, with regions that can come in several parts.

Usage: python examples/redshifts.py TABLES
"""

import sys

import numpy as np
import pandas as pd
from mixden import MixtureDensityNetwork

train, test = (pd.read_csv(f"{sys.argv[1]}/redshift.{part}.csv") for part in ("train", "test"))
model = MixtureDensityNetwork(random_state=0).fit(train, "redshift")

shuffled = test.sample(frac=1, random_state=0)
model.conformalize(shuffled[:2000], "redshift")
new = shuffled[2000:7000]
truth = new.redshift.to_numpy()

regions = [region.intervals for region in model.predict_region(new, coverage=0.9)]
intervals = model.predict_interval(new, coverage=0.9)[:, None]
is_split = np.array([len(parts) > 1 for parts in regions])

print("| Conformal 90% sets | Held | Mean length | Mean length where the region is split |")
print("|---|--:|--:|--:|")
for name, sets in (("Highest-density regions", regions), ("Intervals", intervals)):
    held = [((it[:, 0] <= z) & (z <= it[:, 1])).any() for it, z in zip(sets, truth, strict=True)]
    lengths = np.array([np.diff(it).sum() for it in sets])
    print(
        f"| {name} | {np.mean(held):.1%} | {lengths.mean():.3f} | {lengths[is_split].mean():.3f} |"
    )

# Some regions have a sliver at the bound of 0 as one part.
pairs = [row for row, it in enumerate(regions) if len(it) == 2 and np.diff(it).min() > 0.05]
row = max(pairs, key=lambda row: np.diff(intervals[row]).sum() - np.diff(regions[row]).sum())
parts = " and ".join(f"{low:.2f} to {high:.2f}" for low, high in regions[row])
print(f"\n{is_split.mean():.1%} of the regions are split. Of those in two wide parts,")
print("the one that saves most is")
print(f"{parts}, where the interval is {intervals[row, 0, 0]:.2f} to {intervals[row, 0, 1]:.2f}.")
print(f"That galaxy's true redshift is {truth[row]:.2f}.")
