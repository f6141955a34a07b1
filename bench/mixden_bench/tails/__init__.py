"""How true the tails, the totals and the validation score are."""

PARTS = ("laws", "totals", "coverage", "noise")
METHODS = ("mdn", "kmn", "pareto", "lightgbm")
