"""The results on file: a CSV file for each method, with a line for each table and split."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from .. import CHECKOUT

FOLDER = CHECKOUT / "bench" / "results"
KEY = ["method", "table", "split"]
FIGURES = ["nll", "quantile_score", "coverage", "seconds"]


@dataclass(frozen=True)
class Results:
    folder: Path = FOLDER

    def load(self) -> pd.DataFrame:
        """Every method's lines, in the columns `KEY` and `FIGURES`."""
        files = sorted(self.folder.glob("*.csv"))
        parts = [pd.read_csv(file).assign(method=file.stem) for file in files]
        fits = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        return fits.reindex(columns=KEY + FIGURES)

    def record(self, method: str, table: str, split: int, figures: dict[str, float | None]) -> None:
        """Adds one fit's line, in place of any earlier one."""
        lines = self._lines(method)
        lines[table, split] = {"table": table, "split": split, **figures}
        self._save(method, lines)

    def forget(self, method: str, table: str) -> None:
        lines = self._lines(method)
        self._save(method, {key: line for key, line in lines.items() if key[0] != table})

    def _lines(self, method: str) -> dict[tuple[str, int], dict]:
        fits = self.load()
        lines = fits[fits["method"] == method].to_dict("records")
        return {(line["table"], line["split"]): line for line in lines}

    def _save(self, method: str, lines: dict[tuple[str, int], dict]) -> None:
        path = self.folder / f"{method}.csv"
        if not lines:
            path.unlink(missing_ok=True)
            return
        fits = pd.DataFrame([lines[key] for key in sorted(lines)], columns=KEY[1:] + FIGURES)
        # Some lines took minutes, so an interrupted write mustn't cost the file.
        draft = path.with_suffix(".draft")
        fits.to_csv(draft, index=False, float_format="%.6g")
        draft.replace(path)
