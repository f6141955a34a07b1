"""The S&P 500's daily 1% value at risk and expected shortfall, beside GJR-GARCH.

Usage: python examples/value_at_risk.py TABLES
"""

import sys

import numpy as np
import pandas as pd
from arch import arch_model
from mixden import Distribution, MixtureDensityNetwork, metrics

train, test = (pd.read_csv(f"{sys.argv[1]}/sp500.{part}.csv") for part in ("train", "test"))
model = MixtureDensityNetwork(time_column="date", random_state=0).fit(train, "ret")
ours = model.predict_distribution(test)

# GARCH is fitted to the same days, and then follows the test days one step ahead.
returns = np.concatenate([train.ret, test.ret])
fitted = arch_model(returns, p=1, o=1, q=1, dist="t").fit(last_obs=len(train), disp="off")
variances = fitted.forecast(start=len(train) - 1).variance.to_numpy()[:-1]
mean, dof = fitted.params["mu"], fitted.params["nu"]
garch = Distribution.student_t(1.0, mean, np.sqrt(variances * (dof - 2) / dof), dof)

print("| Model | Breaches (expected) | Kupiec p | Independence p | Mean breach (expected) ", end="")
print("| Shortfall p | CRPS |\n|---|--:|--:|--:|--:|--:|--:|")
for name, predicted in (("mixden", ours), ("GJR-GARCH, t errors", garch)):
    tail = metrics.backtest(predicted, test.ret, 0.01)
    print(
        f"| {name} | {tail.breaches} ({tail.expected:.0f}) | {tail.kupiec_p:.3f} "
        f"| {tail.independence_p:.3f} "
        f"| {tail.observed_shortfall.value:.2f}% ({tail.expected_shortfall.value:.2f}%) "
        f"| {tail.shortfall_p:.3f} | {metrics.crps(predicted, test.ret).value:.4f} |"
    )

print("\n| mixden's lead over GARCH in | Gain | Standard error | p |\n|---|--:|--:|--:|")
for score in ("nll", "crps", "pinball0.01"):
    lead = metrics.compare(ours, garch, test.ret, score, lags=10)
    print(f"| {score} | {lead.gain[0]:.4f} | {lead.gain[1]:.4f} | {lead.p_value:.3f} |")
