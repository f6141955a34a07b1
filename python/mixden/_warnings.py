"""The package's warnings."""

import sys
import warnings


class HorizonWarning(UserWarning):
    """A result rests on values of which censored or truncated training data say nothing."""


class LeftOutWarning(UserWarning):
    """A fit could make no use of a column that may be informative."""


class ZeroProbabilityWarning(UserWarning):
    """The model gives zero probability to some scored rows."""


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the first caller outside this package."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("mixden."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
