import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rai_cli.report.charts import Series, interval_chart, xy_chart
from rai_cli.report.document import PERCENT, Cell, Document, Figure, Foldout, Heading, Table, Text, Unit, Verbatim
from rai_cli.report.drawing import Dot, Label
from rai_cli.report.html import to_html, to_svg
from rai_cli.report.latex import escape, to_latex
from rai_cli.report.markdown import to_markdown
from rai_cli.report.pdf import write_pdf

NAMES = ["<script>", "=1+1", "50%_&", "[a]*b* --x", r"\input{x}$y$#~^", "a|b `c` &amp;", "Zoë χ²", r"\end{verbatim}"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.texts.append(data.strip())


def everywhere(name):
    """A document with the name in every place that takes text."""
    table = Table([name, Cell(name, name)], [[name, Cell(name, name, "better")]] * 2, name)
    chart = interval_chart([name], [Series(name, [0.1], [0], [0.2]), Series(name, [0.1], style=1)], Unit(name))
    return Document(
        name, name, [Heading(name), Text(name), Foldout(name, [Verbatim(name), table, Figure(chart, name)])]
    )


@pytest.mark.parametrize("name", [*NAMES, '"><img src=x onerror=alert(1)>', "{{ 7 * 7 }}"])
def test_a_name_adds_nothing_to_a_page_but_text(name):
    page, plain = Page(to_html(everywhere(name))), Page(to_html(everywhere("x" * len(name))))
    assert page.tags == plain.tags
    assert page.texts.count(name) == plain.texts.count("x" * len(name)) > 10


@given(st.text("ab1 \\`*_[]()<>|&#~$!;-+.:", min_size=1).map(lambda text: " ".join(text.split())).filter(bool))
@example("<script>")
@example("50%_&")
@example("&lt;")
def test_a_markdown_reader_gets_back_every_name(name):
    markdown = to_markdown(Document("t", "s", [Table(["group", "n"], [[name, "1"]])]))
    page = Page(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))
    assert [tag for tag, _ in page.tags] == ["h1", "p", "table", "thead", "tr", "th", "th", "tbody", "tr", "td", "td"]
    assert name in page.texts


def test_latex_spells_out_what_it_would_obey():
    assert escape("50%_& <script> =1+1") == r"50\%\_\& \textless{}script\textgreater{} =1+1"
    assert escape("\\input{a}\n\n--") == r"\textbackslash{}input\{a\} {-}-"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_latex_compiles_and_prints_the_names(tmp_path):
    blocks = [block for name in NAMES for block in everywhere(name).blocks]
    figure = Figure(interval_chart(NAMES, [Series("s", np.arange(len(NAMES)))], PERCENT), name="chart")
    write_pdf(figure.drawing, tmp_path / "chart.pdf")
    wide = Table(["g", *map(str, range(30))], [["row", *map(str, range(30))]])
    (tmp_path / "r.tex").write_text(to_latex(Document("50%_&", "", [*blocks, figure, wide])), encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "r.tex"], check=True, capture_output=True)
    printed = subprocess.run(["pdftotext", "r.pdf", "-"], check=True, capture_output=True, text=True).stdout
    assert all(printed.count(name) > 5 for name in NAMES[:2]) and printed.count("50%") > 5


def test_a_point_lies_where_the_axis_says():
    marks = interval_chart(["a", "b"], [Series("s", [0.1, 0.25], [0.05, 0.2], [0.15, 0.3])], PERCENT).marks
    ticks = {mark.text: mark.x for mark in marks if isinstance(mark, Label)}
    assert [mark.x for mark in marks if isinstance(mark, Dot)] == pytest.approx([ticks["10"], ticks["25"]])


@given(
    st.lists(st.sampled_from([0, 1e-9, 0.3, 0.3000001, 5e7, -2, np.nan, np.inf]), min_size=3, max_size=3), st.booleans()
)
def test_any_figures_give_a_well_formed_chart(figures, log):
    series = [Series("s", [figures[0], 0.3], figures[1], figures[2], x=[1, 10])]
    for drawing in interval_chart(["a", "b"], series, PERCENT), xy_chart(series, PERCENT, PERCENT, log):
        svg = ElementTree.fromstring(to_svg(drawing))
        places = " ".join(value for each in svg for key, value in each.items() if key in ("d", "cx", "cy", "transform"))
        assert not re.search("nan|inf", places)
        assert all(
            0 <= m.x <= drawing.width and 0 <= m.y <= drawing.height for m in drawing.marks if isinstance(m, Dot)
        )
