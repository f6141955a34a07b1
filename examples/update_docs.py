"""Runs the worked examples, and writes what they print into docs/examples.md.

Usage: python examples/update_docs.py TABLES
"""

import contextlib
import io
import re
import runpy
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "examples.md"
RESULTS = re.compile(r"<!-- (\w+\.py) -->\n.*?<!-- end -->", re.DOTALL)


def rerun(results: re.Match[str]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(HERE / results[1]))
    print(printed.getvalue())
    return f"<!-- {results[1]} -->\n{printed.getvalue()}<!-- end -->"


PAGE.write_text(RESULTS.sub(rerun, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
