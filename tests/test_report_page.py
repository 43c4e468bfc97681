"""`circuit-review report`, and the same document in a notebook."""

import os
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import circuit_review
from benchmarks import inputs
from circuit_review.core.claims.circuit import Circuit
from circuit_review.core.claims.components import Component, Kind
from circuit_review.core.gates.judgement import JudgedRow
from circuit_review.core.protocols.passport import Curve, Point
from circuit_review.core.protocols.protocol import Study
from circuit_review.core.report import document as doc
from circuit_review.core.report.drawings import drawing_of
from circuit_review.core.report.html import fragment
from circuit_review.core.report.markdown import markdown
from circuit_review.core.report.plots import Axis

from .circuits import SMALL, all_edges
from .support import BUNDLES, CLAIMS, COMMAND, ROWS, TOKEN, everything_in, put

MARKUP = (
    "</p></title></style></svg><script>document.title='ran'</script><img src=x "
    "onerror=\"document.title='ran'\"> &amp; <!-- [a](b) **c** `d` | @e #1 $f$ :tada:"
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(cli):
    def write(*bundles, name="review.html"):
        assert cli("report", *bundles, "--out", name).status == 0
        return Path(name).read_text()

    return write


@pytest.mark.parametrize("name", ["review.html", "review.md"])
def test_both_forms_tell_the_whole_story(report, name):
    text = unescape(report(BUNDLES, name=name))
    review = circuit_review.check(BUNDLES / "gpt2-ioi")
    for row in review.rows:
        figure = row.passport.figures["denoise"]
        assert row.claim.wording in text and row.claim.limits in text
        assert "{:z.2f} to {:z.2f}".format(*figure.interval) in text
        assert all(criterion.name in text for criterion in row.passport.criteria)
    for words in (
        review.bundle_digest,
        "circuit-review experiment replay ./gpt2-ioi",
        "Nobody has signed",
        "GRAPH_PATH_REQUIRED",
        "say a cold word",
        "The circuit has 26 components",
    ):
        assert words in text


def test_the_page_needs_nothing_else_and_its_links_lead_somewhere(report):
    html = report(BUNDLES)
    page = Page(html)
    assert not {"script", "link", "img", "iframe"} & {*page.tags}
    assert "svg" in page.tags and "url(" not in html and "@import" not in html
    anchors = [value for name, value in page.attributes if name == "id"]
    links = {value for name, value in page.attributes if name in ("href", "src")}
    assert links and links <= {f"#{anchor}" for anchor in anchors}
    assert len(anchors) == len({*anchors})


@pytest.mark.parametrize("name", ["review.html", "review.md"])
def test_the_bytes_are_the_same_from_anywhere(copy, report, tmp_path, monkeypatch, name):
    names = ("gpt2-26-heads", "synthetic-graph", "broken-path")
    here = report(*(BUNDLES / each for each in names), name=name)
    copies = [copy(each, f"elsewhere/{each}") for each in names]
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    subprocess.run([COMMAND, "report", *copies, "--out", name], check=True)
    assert Path(name).read_text() == here and str(tmp_path) not in here


@pytest.mark.parametrize("name", ["review.html", "review.md"])
def test_no_label_of_private_prompts_is_told(cli, report, tmp_path, name):
    claims = inputs.claims_file(tmp_path / "author", Random(0), 1)
    table = claims.with_name("0.csv")
    table.write_text(re.sub(r"\b([tp])(\d+),", r"zebrafish-\1\2,", table.read_text()))
    scope = '[scope]\npublic_labels = ["template", "pair_id"]\nexclusions = ["zebrafish-p3"]'
    claims.write_text(claims.read_text().replace("[scope]", scope))
    cli("pack", claims, "--out", "out")
    assert "zebrafish-t1" in everything_in(tmp_path / "out")
    text = report("out", name=name)
    assert "template-1" in text and "zebrafish" not in text


def test_a_secret_or_a_path_in_a_drawing_is_not_repeated(bundle, report):
    for file in bundle.glob("*.json"):
        text = file.read_text().replace("raises the logit", TOKEN)
        file.write_text(text.replace("input token 1", "/data/ada/run"))
    text = report(bundle)
    assert "[redacted]" in text and TOKEN[:20] not in text and "/data/ada" not in text


def test_a_report_is_never_written_inside_any_bundle(cli, copy, bundle, tmp_path):
    other = copy("synthetic-graph")
    (tmp_path / "link").symlink_to(bundle)
    for out in (bundle / "a.html", other / "new/a.md", "link/a.html"):
        done = cli("report", bundle, "--out", out)
        assert done.status == 2 and "inside a bundle" in done.err
    assert not [*tmp_path.rglob("a.*")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["toy", "--out", "a.pdf"], "must end in .html or .md"),
        (["tyo", "--out", "a.html"], "did you mean toy?"),
        (["toy/evidence", "--out", "a.html"], "holds no bundle"),
    ],
)
def test_a_slip_writes_nothing(cli, bundle, tmp_path, arguments, cause):
    done = cli("report", *arguments)
    assert done.status == 2 and cause in done.err and not [*tmp_path.glob("a.*")]


def test_an_unusable_bundle_among_others_is_told(cli, copy, bundle):
    (copy("toy", "other/toy") / ROWS).write_text("{")
    assert cli("report", ".", "--out", "a.md").status == 2
    assert "### ERROR `toy`" in Path("a.md").read_text()
    assert "### PASS `toy (2)`" in Path("a.md").read_text()


def test_a_notebook_shows_the_same_document(report):
    bundle = BUNDLES / "gpt2-26-heads"
    figures = re.findall("<figure><figcaption>.*", circuit_review.grade(bundle)._repr_html_())
    shown, page = circuit_review.check(bundle)._repr_html_(), report(bundle)
    assert len(figures) > 3 and all(each in page and each in shown for each in figures)
    assert "26 attention heads are enough" in shown


def test_a_large_circuit_is_drawn_by_its_strongest_edges():
    edges = tuple(all_edges(SMALL))
    row = JudgedRow(0, "c")
    row.study = Study(None, Circuit(edges, {edge: -n for n, edge in enumerate(edges)}))
    drawing = drawing_of(row)
    assert [arrow.weight for arrow in drawing.arrows] == [n + 1 - len(edges) for n in range(80)]
    assert f"{len(edges)} edges, of which the strongest 80" in fragment([drawing])


@pytest.mark.parametrize("kind", Kind)
def test_every_kind_of_component_has_a_place_on_the_map(kind):
    row = JudgedRow(0, "c")
    members = (Component(Kind.HEAD, 1, 2), Component(kind, 3, 1207))
    row.study = Study(None, Circuit(groups={"both": members}))
    drawing = drawing_of(row)
    assert len({(cell.column, cell.row) for cell in drawing.nodes}) == len(drawing.nodes) > 0
    assert str(members[1]) in fragment([drawing])


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.none() | st.floats(-9, 9))))
def test_any_graph_is_drawn_with_no_two_nodes_in_one_place(links):
    nodes = [doc.Node(str(number), "") for number in range(7)]
    drawn = fragment([doc.GraphDrawing(nodes, [doc.Arrow(*link) for link in links], "")])
    assert len({*re.findall(r'<rect x="([\d.]+)" y="([\d.]+)" width="168"', drawn)}) == 7


@given(st.lists(st.floats(-1e300, 1e300)))
def test_an_axis_covers_every_value(values):
    axis = Axis.around(values)
    assert len(axis.ticks) <= 9
    assert all(-1e-6 <= axis.share(value) <= 1 + 1e-6 for value in values)


PIECES = [*"`*_~\\|<>[]()!#@&$:-+=1. \na", "www.a.b", "http://a.b", "&amp;", "<b>", "---"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_stays_text_in_markdown(text):
    text += "z"
    blocks = [doc.Paragraph(text, doc.Voice.CLAIM), doc.Bullets([text]), doc.Table(["t"], [[text]])]
    written = markdown(doc.Document("t", blocks))
    html = MarkdownIt().enable(["table", "strikethrough"]).render(written)
    page = Page(html)
    frame = ["h2", "blockquote", "p", "ul", "li", "table", "thead", "tr", "th", "tbody", "tr", "td"]
    assert [tag for tag in page.tags if tag != "code"] == frame
    if "##[" not in text:
        assert page.text.split() == ["t", *text.split() * 2, "t", *text.split()]
    assert not re.search(r"[@#$]|www\.|://", re.sub("<code>.*?</code>", "", html))


def test_a_claim_full_of_markup_stays_text_in_a_real_browser(copy, report, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    bundle = copy("synthetic-graph", "<img src=x>")
    for place in ("wording", "limits", "id", "scope/model"):
        put(bundle / CLAIMS, f"claims/0/{place}", MARKUP)
    put(bundle / CLAIMS, "claims/0/labels", {"3_55_5": MARKUP})
    page = report(bundle)
    # Without its policy, only the escaping protects the page.
    unguarded, count = re.subn('<meta http-equiv="Content-Security-Policy".*', "", page)
    (tmp_path / "unguarded.html").write_text(unguarded)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync dump-dom"
    command = [chromium, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "unguarded.html").as_uri()]
    if os.geteuid() == 0:
        command.insert(1, "--no-sandbox")
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = Page(dom)
    assert count == 1 and not {"script", "img"} & {*seen.tags}
    assert "<title>Review of &lt;img src=x&gt;</title>" in dom
    assert unescape(re.search('<p class="claim">(.*?)</p>', dom)[1]) == MARKUP
    assert MARKUP in unescape("".join(re.findall("<svg.*</svg>", dom)))


def test_a_logarithmic_curve_spaces_its_decades_evenly_and_keeps_intervals_whole():
    points = tuple(Point(size, 0.5, (-3, 7)) for size in (10, 100, 1000))
    drawn = fragment([doc.CurvePlot(Curve("Size", "", "edges", points, is_logarithmic=True))])
    first, second, third = map(float, re.findall(r'<circle cx="([\d.]+)"', drawn))
    assert second - first == pytest.approx(third - second, abs=0.02)
    whiskers = re.findall(r" (\S+)h8h-4V(\S+)h-4", drawn)
    assert len(whiskers) == 3 and all(0 <= float(end) <= 200 for end in whiskers[0])


def test_punctuation_stays_outside_a_code_span():
    written = markdown(doc.Document("t", [doc.Paragraph("9.6<q>, 9.9<k>.")]))
    assert "`9.6<q>`, `9.9<k>`." in written


def test_a_long_list_in_a_drawing_is_cut_between_names(report):
    assert ">9.6 9.7 9.9 10.0 10.1 10.2…<" in report(BUNDLES / "gpt2-ioi")
