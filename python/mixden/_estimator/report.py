"""The HTML report."""

from dataclasses import dataclass, field
from html import escape
from os import PathLike

from .. import _mixden


@dataclass(frozen=True)
class Report:
    """One self-contained page, which a notebook shows in place."""

    html: str = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the page. An earlier file is replaced only whole."""
        _mixden.write_file(path, self.html)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self.html)}"></iframe>'
