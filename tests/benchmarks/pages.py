"""Benchmarks write their tables straight into the book's pages, so that no figure is retyped."""

import re
from pathlib import Path

import pandas as pd

BOOK = Path(__file__).parents[2] / "book"


def publish(page, name, rows):
    """Replace what stands between `<!-- NAME -->` and `<!-- end -->` in book/PAGE.md."""
    frame = pd.DataFrame(rows).fillna("").astype(str)
    lines = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    table = table.replace("± ", "±\N{NO-BREAK SPACE}")
    print(table, end="\n\n", flush=True)
    path = BOOK / f"{page}.md"
    text, places = re.subn(
        rf"<!-- {name} -->.*?<!-- end -->",
        lambda _: f"<!-- {name} -->\n\n{table}\n\n<!-- end -->",
        path.read_text(),
        flags=re.DOTALL,
    )
    assert places == 1, f"{path.name} needs one place for the table {name!r}."
    path.write_text(text)
