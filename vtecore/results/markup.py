"""HTML is written as template strings, and `render` escapes whatever is filled into them."""

from collections.abc import Iterable, Sequence
from html import escape
from string.templatelib import Interpolation, Template

from vtecore.inputs.wording import printable


def render(markup: Template) -> str:
    """Only a template, or a list of them, is filled in as markup. Any other value stays text.

    Inside a tag, where no element may stand, write `{value:attribute}`.

    >>> name = "<b>$"
    >>> render(t'<p title="{name:attribute}">{[t"<br>{name}"]}</p>')
    '<p title="&lt;b&gt;$"><br>&lt;b&gt;<span>$</span></p>'
    """
    return "".join(
        _filled(part.value, part.format_spec) if isinstance(part, Interpolation) else part
        for part in markup
    )


def table(header: Sequence[object], rows: Iterable[Iterable[object]], labels: int) -> Template:
    """A table whose first `labels` columns are set to the left, and the rest to the right."""
    sides = ["left" if column < labels else "right" for column in range(len(header))]

    def line(tag: str, cells: Iterable[object]) -> Template:
        tagged = [
            t'<{tag} style="text-align:{side}">{cell}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        ]
        return t"<tr>{tagged}</tr>"

    body = [line("td", row) for row in rows]
    return t"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def paragraphs(texts: Iterable[str]) -> list[Template]:
    """A paragraph for each text."""
    return [t"<p>{text}</p>" for text in texts]


def _filled(value: object, place: str) -> str:
    if isinstance(value, Template):
        return render(value)
    if isinstance(value, list):
        return "".join(_filled(item, place) for item in value)
    text = escape(printable(value))
    if place == "attribute":
        return text
    # MathJax cannot pair delimiters that stand in elements of their own.
    return text.replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
