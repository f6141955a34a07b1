"""Markdown tables, and the marked blocks of a page that hold them."""

from collections.abc import Iterable, Mapping, Sequence

EMPTY = "No results on file."


def table(lines: Sequence[Mapping[str, str]]) -> str:
    """The first line's keys head the columns. All but the first column are set to the right."""

    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    if not lines:
        return EMPTY
    heads = list(lines[0])
    rule = row(["---"] + ["--:"] * (len(heads) - 1))
    return "\n".join([row(heads), rule, *(row(line[head] for head in heads) for line in lines)])


def replace_block(page: str, name: str, text: str) -> str:
    """Puts `text` between `<!-- name -->` and `<!-- /name -->`."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    if opening not in page or closing not in page:
        raise ValueError(f"the page has no block between {opening} and {closing}")
    return f"{page[: page.index(opening)]}{opening}\n{text}\n{page[page.index(closing) :]}"
