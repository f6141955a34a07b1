"""Yearly medical spending: the probability of none, and a conformal interval.

Usage: python examples/medical_spending.py TABLES
"""

import sys

import pandas as pd
from mixden import MixtureDensityNetwork

train, test = (pd.read_csv(f"{sys.argv[1]}/medexp.{part}.csv") for part in ("train", "test"))
calibration = train.sample(frac=0.25, random_state=0)
model = MixtureDensityNetwork(random_state=0).fit(train.drop(calibration.index), "med")
model.conformalize(calibration, "med")

low, high = model.predict_interval(test, coverage=0.9).T
people = pd.DataFrame({"low": low, "high": high, "held": test.med.between(low, high)})
people["zero"] = test.med == 0
people["chance"] = model.predict_distribution(test).pdf(0)  # at a point mass, a probability
thirds = pd.qcut(people.chance, 3, labels=["Low", "Middle", "High"])

print("| Chance of zero | People | P(0) predicted | Zeros observed | Median 90% interval | Held |")
print("|---|--:|--:|--:|--:|--:|")
for name, it in [*people.groupby(thirds, observed=True), ("All", people)]:
    print(
        f"| {name} | {len(it)} | {it.chance.mean():.1%} | {it.zero.mean():.1%} "
        f"| {it.low.median():.0f} to {it.high.median():.0f} | {it.held.mean():.1%} |"
    )
