"""The HTML report."""

from dataclasses import dataclass, field
from html import escape
from os import PathLike
from pathlib import Path


@dataclass(frozen=True)
class Report:
    """One self-contained page, which a notebook shows in place."""

    html: str = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self.html)}"></iframe>'
