"""For the API pages: a directive that documents a whole package, and plain-text docstrings."""

import pkgutil
import re
from importlib import import_module
from textwrap import dedent, indent

from sphinx.ext.napoleon import Config, GoogleDocstring
from sphinx.util.docutils import SphinxDirective

SECTION = re.compile(r"(Args|Attributes|Example|Raises|Returns):\n")


class AutoPackage(SphinxDirective):
    required_arguments = 1

    def run(self):
        package = import_module(self.arguments[0])
        modules = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        return self.parse_text_to_nodes(
            "\n".join(
                f".. rubric:: `{module.name}`\n\n.. automodule:: {module.name}\n   :members:\n"
                for module in modules
                if not module.ispkg
            )
        )


def convert_docstring(app, what, name, member, options, lines):
    paragraphs = "\n".join(lines).strip("\n").split("\n\n")
    lines[:] = [*f"{convert_paragraph(text)}\n".split("\n") for text in paragraphs]


def convert_paragraph(text):
    """Formulas in plain text are full of bars, stars and underscores that are not markup."""
    if SECTION.match(text):
        return str(GoogleDocstring(text, Config(napoleon_use_ivar=True)))
    if re.search(r"^( |>>>)", text, re.MULTILINE):
        return ".. code-block:: text\n\n" + indent(dedent(text), "   ")
    return re.sub(r"(`[^`]+`)|([*|_\\])", lambda found: found[1] or f"\\{found[2]}", text)


def skip_tuple_field(app, what, name, member, skip, options):
    """A named tuple's fields stand in its signature, and their own docstrings say nothing."""
    return (member.__doc__ or "").startswith("Alias for field number") or None


def setup(app):
    app.add_directive("autopackage", AutoPackage)
    app.connect("autodoc-process-docstring", convert_docstring)
    app.connect("autodoc-skip-member", skip_tuple_field)
    return {"parallel_read_safe": True}
