"""The user's arrays and tables as the engine's. Pickles of estimators look for `Layout` here."""

from .layout import Layout as Layout
