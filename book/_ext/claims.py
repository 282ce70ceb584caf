"""Write the rows of claims.csv into the ledger's page, as it is read.

The page marks each place with a comment: `<!-- tally -->` for the count of verdicts, and
`<!-- claims: PAPER -->` for one paper's rows. They are set as a list, since a table of this much
text fits neither a phone nor a printed page.
"""

import csv
import re
from collections import Counter
from pathlib import Path

BOOK = Path(__file__).parents[1]
LEDGER = BOOK / "claims.csv"
PAPERS = {"variance": "Variance paper", "IV": "IV paper", "vtecore": "vtecore"}
VERDICTS = (
    "algebra checked by SymPy",
    "property-tested",
    "reproduced",
    "holds with a correction",
    "not reproduced",
    "assumed or cited",
    "could not be checked",
)


def setup(app):
    app.connect("source-read", fill_page)
    return {"parallel_read_safe": True}


def fill_page(app, docname, source):
    if docname == "book/claims":
        app.env.note_dependency(str(LEDGER))
        source[0] = fill(source[0], read_claims())


def read_claims():
    with LEDGER.open(newline="") as file:
        return list(csv.DictReader(file))


def fill(page, claims):
    def entries(mark):
        return "\n\n".join(entry(claim) for claim in claims if claim["paper"] == mark[1])

    return re.sub(r"<!-- claims: (\w+) -->", entries, page.replace("<!-- tally -->", tally(claims)))


def tally(claims):
    counts = Counter((claim["verdict"], claim["paper"]) for claim in claims)
    rows = [["Verdict", *PAPERS.values()], ["---", *["---:"] * len(PAPERS)]]
    rows += [[sentence(v), *(str(counts[v, paper]) for paper in PAPERS)] for v in VERDICTS]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def entry(claim):
    return (
        f"{claim['id']}. {markdown(claim['source'])}\n"
        f": {markdown(claim['claim'])}\n\n"
        f"  **{sentence(claim['verdict'])}.** {markdown(claim['note'])}\n\n"
        f"  Evidence: {evidence(claim['evidence'])}"
    )


def evidence(path):
    if chapter := re.fullmatch(r"notebooks/(\d+)-.*\.ipynb", path):
        return f"[chapter {int(chapter[1])}](../{path})."
    file, _, test = path.partition("::")
    return f"`{test}` in `{file}`."


def markdown(text):
    """Plain text, with its code kept and with links to the chapters and pages that it names."""
    text = re.sub(r"(`[^`]+`)|([\\*_$<\[\]])", lambda found: found[1] or f"\\{found[2]}", text)
    text = re.sub(r"\bbook/([\w-]+\.md)", r"[](\1)", text)
    return re.sub(r"\b[Cc]hapter (\d+)\b", link_chapter, text)


def link_chapter(found):
    path = next(BOOK.parent.glob(f"notebooks/{int(found[1]):02}-*.ipynb"), None)
    return f"[{found[0]}](../notebooks/{path.name})" if path else found[0]


def sentence(text):
    return text[0].upper() + text[1:]
