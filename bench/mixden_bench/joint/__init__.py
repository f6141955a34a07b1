"""Several targets at once: scores beside peers, and dependence against a known truth."""

PARTS = ("scores", "portfolios", "posterior", "demand", "kinds")
METHODS = ("mdn", "kmn", "independent", "ridge", "ngboost")
TABLES = ("soil", "buildings", "flares", "taxi", "demand", "assets-10", "assets-30", "posterior")
