"""Every claim in book/claims.csv has a known verdict, and evidence of the kind that it needs."""

import ast
import re
from functools import cache

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.deflist import deflist_plugin

from book._ext import claims as ledger
from tests.book.chapters import CHAPTERS, ROOT

CLAIMS = ledger.read_claims()
PAGE = (ROOT / "book" / "claims.md").read_text()
VARIANCE_STATEMENTS = {
    "Definition": "3.1 3.2",
    "Assumption": "4.1 4.3",
    "Theorem": "4.2 4.4 4.5 5.2 5.5",
    "Remark": "4.6",
    "Lemma": "5.3",
    "Proposition": "5.1 5.4 B.1 B.2 B.3",
    "Table": "1 2 3",
    "Figure": "1 2 3 4",
    "Appendix": "A",
}


@cache
def functions_in(path):
    """The source of each function of a test file, with its decorators."""
    tree = ast.parse(path.read_text())
    return {node.name: ast.unparse(node) for node in tree.body if isinstance(node, ast.FunctionDef)}


def fault(verdict, evidence):
    """What is wrong with a row, or None."""
    if verdict not in ledger.VERDICTS:
        return "unknown verdict"
    name, _, test = evidence.partition("::")
    path = ROOT / name
    if path in CHAPTERS and not test:
        source = path.read_text()
    elif not (re.fullmatch(r"tests/(\w+/)*test_\w+\.py", name) and path.exists()):
        return "no such chapter or test file"
    elif not (test.startswith("test_") and (source := functions_in(path).get(test))):
        return "no such test"
    elif verdict in ("assumed or cited", "could not be checked"):
        return "needs a chapter"
    if verdict == "algebra checked by SymPy" and not re.search(r"\bsp\.", source):
        return "does not use SymPy"
    if verdict == "property-tested" and "@given" not in source:
        return "not a property"
    return None


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim["id"])
def test_a_claim_is_complete_and_has_its_evidence(claim):
    assert list(claim) == ["id", "paper", "source", "claim", "verdict", "note", "evidence"]
    assert all(text for column, text in claim.items() if column != "note")
    assert claim["paper"] in ledger.PAPERS
    assert fault(claim["verdict"], claim["evidence"]) is None
    if claim["verdict"] in ("holds with a correction", "not reproduced", "could not be checked"):
        assert claim["note"], "This verdict needs its reason."
    for page in re.findall(r"\bbook/[\w-]+\.md", claim["note"]):
        assert (ROOT / page).exists()


A_TEST = "tests/claims/test_variance_paper.py::test_theorem_4_4_also_needs_overlap"


@pytest.mark.parametrize(
    ("verdict", "evidence", "expected"),
    [
        ("obvious", A_TEST, "unknown verdict"),
        ("reproduced", "", "no such chapter or test file"),
        ("reproduced", "notebooks/99-missing.ipynb", "no such chapter or test file"),
        ("reproduced", "tests/test_missing.py::test_it", "no such chapter or test file"),
        ("reproduced", f"{A_TEST}_renamed", "no such test"),
        ("reproduced", "tests/claims/test_variance_paper.py::formula", "no such test"),
        ("assumed or cited", A_TEST, "needs a chapter"),
        ("algebra checked by SymPy", A_TEST, "does not use SymPy"),
        ("property-tested", A_TEST, "not a property"),
    ],
)
def test_a_bad_row_is_caught(verdict, evidence, expected):
    assert fault(verdict, evidence) == expected


def test_every_numbered_statement_of_the_variance_paper_has_a_row():
    sources = {claim["source"].split(",")[0] for claim in CLAIMS if claim["paper"] == "variance"}
    for kind, numbers in VARIANCE_STATEMENTS.items():
        assert {f"{kind} {number}" for number in numbers.split()} <= sources


def test_the_page_shows_every_claim_once_and_explains_every_verdict():
    filled = ledger.fill(PAGE, CLAIMS)
    html = MarkdownIt().use(deflist_plugin).render(filled)
    shown = re.findall(r"<dt>(\w+)\. ", html)
    assert shown == [claim["id"] for claim in CLAIMS]
    assert len(set(shown)) == len(shown)
    assert {claim["paper"] for claim in CLAIMS} == set(ledger.PAPERS)
    assert "<!--" not in filled
    assert all(f"| {ledger.sentence(verdict)} |" in PAGE for verdict in ledger.VERDICTS)


def test_a_formula_stays_text_and_a_chapter_becomes_a_link():
    html = MarkdownIt().renderInline(ledger.markdown("E[h*](a) <b> h*, in `f_a` (chapter 5)"))
    assert html == (
        "E[h*](a) &lt;b&gt; h*, in <code>f_a</code> "
        '(<a href="../notebooks/05-plug-in.ipynb">chapter 5</a>)'
    )
