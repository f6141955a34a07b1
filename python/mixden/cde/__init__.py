"""The interface of the PyPI package `cde` 1.0.1 over mixden's estimators; see docs/cde.md."""

from ._networks import KernelMixtureNetwork, MixtureDensityNetwork

__all__ = ["KernelMixtureNetwork", "MixtureDensityNetwork"]
