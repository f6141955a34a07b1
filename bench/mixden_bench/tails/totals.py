"""Predicted totals and a reinsurance layer on real tables, over the training rows."""

from pathlib import Path

import numpy as np
import pandas as pd
from mixden import KernelMixtureNetwork, MixtureDensityNetwork

from ..markdown import table

#: The file, its target, and the columns that are no inputs.
TABLES = {
    "motorcycle": ("motorcycle.parquet", "ClaimNb", ["ClaimAmount"]),
    "medexp": ("medexp.train.csv", "med", []),
    "severity": ("severity.parquet", "ClaimAmount", []),
}
LAYER = (5e5, 5e6)
ESTIMATORS = {"MDN": MixtureDensityNetwork, "KMN": KernelMixtureNetwork}


def measure(data: Path, n_seeds: int) -> str:
    lines = []
    for name, (file, target, dropped) in TABLES.items():
        path = data / "tables" / file
        rows = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        x, y = rows.drop(columns=[target, *dropped]), rows[target].to_numpy(float)
        total = {"Over the seeds": f"{name}: predicted total over the observed"}
        observed = np.mean(np.clip(y, *LAYER) - LAYER[0])
        layer = {"Over the seeds": f"{name}: the layer's cost a claim ({observed:.0f} observed)"}
        for label, estimator in ESTIMATORS.items():
            ratios, costs = [], []
            for seed in range(n_seeds):
                predicted = estimator(random_state=seed).fit(x, y).predict_distribution(x)
                ratios.append(predicted.mean().sum() / y.sum())
                if observed:
                    costs.append(predicted.layer(*LAYER).mean())
            total[label] = f"{min(ratios):.3f}–{max(ratios):.3f}"
            layer[label] = f"{min(costs, default=0):.0f}–{max(costs, default=0):.0f}"
        lines += [total, layer] if observed else [total]
    return table(lines)
