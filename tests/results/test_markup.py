"""Whatever is filled into a template reaches the reader as the same text."""

import pandas as pd
from bs4 import BeautifulSoup
from hypothesis import example, given, settings
from hypothesis import strategies as st

from vtecore.audit import Simulation
from vtecore.inputs.wording import printable
from vtecore.results.markup import render, table


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("<>&\"'$\\{}/=bé\n", min_size=1))
@example('"><script>$x$ \\(y\\) &amp;')
def test_text_stays_text_in_an_element_and_in_an_attribute(text):
    markup = t'<div title="{text:attribute}">{table([text], [[text]], labels=1)}</div>'
    page = BeautifulSoup(render(markup), "html.parser")
    tags = [tag.name for tag in page.find_all() if tag.name != "span"]
    assert tags == ["div", "table", "thead", "tr", "th", "tbody", "tr", "td"]
    assert page.div["title"] == page.th.text == page.td.text == printable(text)


def test_a_simulation_shows_an_estimators_name_as_text():
    name = "<b>$x$"
    numbers = dict.fromkeys(["truth", "estimate", "low", "high"], 1.0)
    rows = pd.DataFrame([{"design": "trial", "n": 1000, "estimator": name, **numbers}])
    markup = Simulation(rows, seed=0, level=0.95)._repr_html_()
    cells = [cell.text for cell in BeautifulSoup(markup, "html.parser").select("td")]
    assert cells[:3] == ["trial", "1000", name]
    assert "$x$" not in markup
