"""Simulates the tutorial's table, bakery.csv, and draws the README's picture from it.

Usage: python examples/bakery.py
"""

from pathlib import Path

import mixden
import numpy as np
import pandas as pd

HERE = Path(__file__).parent

rng = np.random.default_rng(0)
days = pd.DataFrame({"date": pd.date_range("2024-01-01", "2025-12-31")})
days["rain_chance"] = 5 * np.round(20 * rng.beta(0.8, 1.2, len(days)))
days["rained"] = rng.random(len(days)) < days.rain_chance / 100
days.loc[rng.random(len(days)) < 0.03, "rain_chance"] = np.nan
sales = days.merge(pd.DataFrame({"shop": ["market", "station", "village"]}), how="cross")
sales["offer"] = rng.choice(["no", "yes"], len(sales), p=[0.85, 0.15])

usual = sales.shop.map({"market": 150, "station": 120, "village": 60})
weekend = sales.shop.map({"market": 1.4, "station": 0.6, "village": 1.2})
wet = sales.shop.map({"market": 0.4, "station": 1.1, "village": 0.75})
mean = usual * weekend ** (sales.date.dt.day_of_week >= 5) * wet ** sales.pop("rained")
sales["loaves"] = rng.poisson(
    mean * 1.25 ** (sales.offer == "yes") * rng.lognormal(0, 0.07, len(mean))
)
sales.to_csv(HERE / "bakery.csv", index=False, float_format="%g")

model = mixden.MixtureDensityNetwork().fit(sales, "loaves")
saturdays = pd.DataFrame(
    {"date": "2026-01-03", "shop": "market", "offer": "no", "rain_chance": [5, 40]}
)
predicted = model.predict_distribution(saturdays)
ax = mixden.plot.densities(predicted, ["5% chance of rain", "40% chance of rain"], limits=(30, 300))
mean = predicted.mean()[1]
ax.annotate(
    "its mean, which\nis rarely seen",
    (mean, 0.001),
    (mean, 0.012),
    ha="center",
    color="C1",
    arrowprops={"arrowstyle": "->", "color": "C1"},
)
ax.set(xlabel="loaves that a market stall could sell on a Saturday")
ax.figure.set_size_inches(7.5, 2.8)
ax.figure.savefig(HERE.parent / "docs" / "img" / "bakery.png", dpi=110, bbox_inches="tight")
