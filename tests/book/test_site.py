"""The built site, served on loopback and read in a browser."""

import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from tests.book.browser import needs_chromium, open_page
from tests.book.chapters import CHAPTERS, ROOT, every_chapter, exercise_numbers, outputs

PAGES = [
    path.relative_to(ROOT).with_suffix(".html").as_posix()
    for path in [*CHAPTERS, *sorted(ROOT.glob("book/*.md"))]
]

# MathJax leaves a formula it has not reached as text, and sets an unknown macro in red.
UNRENDERED = r"""async () => {
    await window.MathJax?.startup?.promise;
    const article = document.querySelector("article.bd-article").cloneNode(true);
    const faults = [...article.querySelectorAll(".math")].filter(formula =>
        !formula.querySelector("mjx-container") ||
        formula.querySelector("mjx-merror, [mathcolor=red]"));
    article.querySelectorAll(".math, pre, code, .cell_output").forEach(part => part.remove());
    const strayTex = article.textContent.match(/.{0,30}(\$|\\[a-zA-Z]{2}).{0,30}/g) ?? [];
    return [...faults.map(formula => formula.textContent), ...strayTex];
}"""


@pytest.fixture(scope="module")
def site():
    """The folder that `make book` fills. Only what has changed since is built again."""
    sphinx = [sys.executable, "-m", "sphinx", "--conf-dir=book", "--doctree-dir=_build/doctrees"]
    subprocess.run([*sphinx, "--quiet", ".", "_build/html"], cwd=ROOT, check=True)
    return ROOT / "_build" / "html"


@pytest.fixture(scope="module")
def origin(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser(origin):
    with open_page(origin) as opened:
        yield opened


def parse(path):
    return BeautifulSoup(path.read_text(), "html.parser")


def test_every_link_and_anchor_exists(site):
    pages = {site / name: parse(site / name) for name in PAGES}
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    broken = set()
    for path, page in pages.items():
        for link in page.select("a[href]"):
            url = urlsplit(link["href"])
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            lost = url.fragment and target in anchors and url.fragment not in anchors[target]
            if not url.scheme and (lost or not target.exists()):
                broken.add((path.name, link["href"]))
    assert not broken


@every_chapter
def test_figures_have_captions_and_solutions_are_folded(site, chapter):
    article = parse(site / "notebooks" / f"{chapter.stem}.html").select_one("article.bd-article")
    pictures = [output for output in outputs(chapter) if "image/png" in output.get("data", {})]
    assert [image["alt"] for image in article.select("figure:has(figcaption) img")] == [
        output.metadata["image/png"]["alt"] for output in pictures
    ]
    folds = [fold for fold in article.select("details") if fold.summary.text == "Solution"]
    assert len(folds) == len(exercise_numbers(chapter))
    assert not article.select("details[open]")
    assert all(cell.find_parent("details") for cell in article.select(".tag_solution"))


@needs_chromium
@pytest.mark.parametrize("name", PAGES)
def test_page_renders_every_formula_from_its_own_files(browser, origin, name):
    page, outside = browser
    outside.clear()
    missing = []

    def note(response):
        if response.status >= 400 and not response.url.endswith("favicon.ico"):
            missing.append(response.url)

    page.on("response", note)
    page.goto(f"{origin}/{name}")
    unrendered = page.evaluate(UNRENDERED)
    page.remove_listener("response", note)
    assert (unrendered, missing, outside) == ([], [], [])


@needs_chromium
def test_search_finds_a_chapter_by_a_word_in_its_text(browser, origin):
    page, outside = browser
    outside.clear()
    page.goto(f"{origin}/search.html?q=escalator")
    page.locator("#search-results a", has_text="Same average, different risk").first.click()
    page.wait_for_url("**/01-same-average-different-risk.html*")
    assert outside == []
