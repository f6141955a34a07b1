"""The `Distribution` that models predict. Pickles look for it here."""

from .distribution import Distribution as Distribution
