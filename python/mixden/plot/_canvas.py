"""What every plot needs from matplotlib, which is optional."""

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import PowerNorm
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install 'mixden[plot]'") from error

__all__ = ["Axes", "PowerNorm", "axes", "plt", "text"]


def axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def text(name: object) -> str:
    """Dollar signs in a user's names must not start mathematics."""
    return str(name).replace("$", r"\$")
