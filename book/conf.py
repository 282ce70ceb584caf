"""Sphinx's settings for the book.

The source folder is the top of the repository, so that a link works in the book as it does on disk.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent / "_ext"))

project = "Beyond the Average Effect"
author = "The vtecore project"

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.viewcode",
    "sphinx_copybutton",
    "sphinx_external_toc",
    "sphinx-mathjax-offline",
    # Ours, in _ext.
    "claims",
    "package_reference",
    "plain_markdown",
]

# The pages
external_toc_path = "book/_toc.yml"
root_doc = "book/intro"
include_patterns = ["book/*.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "_build"]  # or Sphinx walks all of .venv
use_multitoc_numbering = False
myst_enable_extensions = ["colon_fence", "deflist", "dollarmath"]
myst_heading_anchors = 3

# The chapters. nbval has compared their stored outputs with a fresh run before the build starts.
nb_execution_mode = "off"
nb_code_prompt_show = "Show the code"
nb_code_prompt_hide = "Hide the code"

# The reference
default_role = "code"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
toc_object_entries = False

# The site
html_title = project
html_theme = "sphinx_book_theme"
html_theme_options = {
    "home_page_in_toc": True,
    "navbar_persistent": [],
    "search_bar_text": "Search the book",
    "use_download_button": True,
}
html_context = {"default_mode": "auto"}  # light or dark, as the reader's system is
html_static_path = ["_static"]
html_css_files = ["book.css"]
html_show_copyright = False
html_sourcelink_suffix = ""  # a downloaded chapter keeps its .ipynb

# The PDF
latex_engine = "xelatex"
latex_documents = [(root_doc, "vtecore.tex", project, author, "manual")]
latex_additional_files = ["_ext/print.sty"]
latex_domain_indices = False
latex_use_xindy = False
latex_elements = {
    "papersize": "a4paper",
    "extraclassoptions": "openany",
    "fncychap": "",
    "figure_align": "H",
    "tableofcontents": r"\renewcommand{\contentsname}{Contents}\sphinxtableofcontents",
    "makeindex": "",
    "printindex": "",
    "sphinxsetup": "verbatimwithframe=false, VerbatimColor={gray}{0.96}, verbatimforcewraps=true",
    "fvset": r"\fvset{fontsize=\footnotesize}",
    "preamble": r"\usepackage{print}",
}
