"""The report as one web page, which needs no other file and runs no script."""

from string.templatelib import Template
from typing import Any

import mistune

from vtecore.audit.report.notebook import NOTEBOOK_ONLY
from vtecore.results.markup import render

STYLE = Template("""\
body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem; color: #1a1a1a; background: white;
       font: 1rem/1.55 system-ui, sans-serif; overflow-wrap: break-word }
h1 { line-height: 1.2 }
h2 { margin-top: 2.4rem; border-bottom: 1px solid #ccc; break-after: avoid }
div:has(table) { overflow-x: auto }
div > p:first-child { margin-top: 0 }
img { max-width: 100%; height: auto }
em { color: #555; font-size: 0.9rem }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums }
th, td { padding: 0.3rem 0.9rem 0.3rem 0; border-bottom: 1px solid #ddd; vertical-align: top }
td:not(:last-child) { white-space: nowrap }
""")


def web_page(notebook: Any, title: str) -> str:
    """The words and the outputs, without the code or anything else that names a path."""
    parts = []
    for cell in notebook.cells:
        if NOTEBOOK_ONLY in cell.metadata.get("tags", ()):
            continue
        if cell.cell_type == "markdown":
            parts.append(str(mistune.html(cell.source)))
        parts += [out.get("data", {}).get("text/html", "") for out in cell.get("outputs", ())]
    body = Template("\n".join(filter(None, parts)))  # our own words, and outputs already escaped
    return render(t"""\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
<main>
{body}
</main>
</body>
</html>
""")
