"""Links in Markdown, followed on disk as JupyterLab would follow them."""

import re

from tests.book.chapters import cells


def prose(path):
    """The Markdown of a notebook or page, less its code."""
    if path.suffix == ".ipynb":
        text = "\n\n".join(cell.source for cell in cells(path, "markdown"))
    else:
        text = path.read_text()
    return re.sub(r"(`+).+?\1", "`code`", text, flags=re.DOTALL)


def dead_links(path):
    text = re.sub(r"(\$\$?).+?\1", "", prose(path), flags=re.DOTALL)
    return [
        link
        for link in re.findall(r"\]\(([^)\s]+)\)", text)
        if not link.startswith(("http", "#")) and not _leads_somewhere(path.parent, link)
    ]


def _leads_somewhere(folder, link):
    name, _, anchor = link.partition("#")
    target = folder / name
    if target.name in ("bibliography.md", "glossary.md") and anchor and target.exists():
        return f'<a id="{anchor}">' in target.read_text()
    return target.exists()
