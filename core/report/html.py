"""The report document as HTML: a page that needs no other file, or a notebook's output."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import assert_never

from . import diagrams, plots
from . import document as doc
from .markup import element, escaped

# Even if some text escaped its escaping, the page could run nothing and fetch nothing.
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
"""
_PAGE_STYLE = "@page { margin: 16mm } body { margin: 0; background: #fff }"


def page(document: doc.Document) -> str:
    title = escaped(document.title)
    head = element("title", title) + element("style", _PAGE_STYLE, _style())
    blocks = _blocks(document.blocks, depth=2)
    body = element("main", element("h1", title), blocks, class_="circuit-review")
    return f"{_HEAD}{head}\n{body}\n</html>\n"


def fragment(blocks: Iterable[doc.Block]) -> str:
    """Its style touches nothing else in a notebook."""
    return element("div", element("style", _style()), _blocks(blocks, 2), class_="circuit-review")


def _style() -> str:
    return files(__package__).joinpath("report.css").read_text(encoding="utf-8")


def _blocks(blocks: Iterable[doc.Block], depth: int) -> str:
    return "".join(f"\n{_block(block, depth)}" for block in blocks)


def _block(block: doc.Block, depth: int) -> str:
    match block:
        case doc.Section(title, blocks, anchor):
            heading = element(f"h{depth}", _text(title))
            return element("section", heading, _blocks(blocks, depth + 1), id=anchor)
        case doc.Paragraph(text, voice):
            return element("p", _text(text), class_=voice.name.lower())
        case doc.Bullets(items):
            return element("ul", *(element("li", _text(item)) for item in items))
        case doc.Facts(entries):
            return _facts((escaped(name), _text(text)) for name, text in entries)
        case doc.Table(titles, rows):
            return _table(titles, rows)
        case doc.Commands(lines):
            return element("pre", "\n".join(map(escaped, lines)))
        case doc.EstimatePlot():
            return _estimates(block)
        case doc.CurvePlot(curve):
            remark = f"{curve.remark}, with 95% intervals"
            return element("figure", _plot_title(curve.title, remark), plots.curve_picture(curve))
        case doc.GraphDrawing():
            caption = element("figcaption", escaped(f"{block.caption} {diagrams.GRAPH_KEY}"))
            return element("figure", diagrams.graph_picture(block), caption)
        case doc.CircuitDrawing():
            return _circuit(block)
        case _:
            assert_never(block)


def _text(text: doc.Text) -> str:
    match text:
        case list():
            return "".join(map(_text, text))
        case doc.Code():
            return element("code", escaped(text.text))
        case doc.Strong():
            return element("strong", escaped(text.text))
        case doc.Mark():
            return element("span", escaped(text.text), class_=f"mark {text.tone}")
        case doc.Reference():
            return element("a", escaped(text.text), href=f"#{text.anchor}")
        case _:
            return escaped(text)


def _facts(entries: Iterable[tuple[str, str]]) -> str:
    rows = (element("div", element("dt", name), element("dd", text)) for name, text in entries)
    return element("dl", *rows)


def _table(titles: Sequence[str], rows: Iterable[Sequence[doc.Text]]) -> str:
    head = element("tr", *(element("th", escaped(title)) for title in titles))
    lines = (element("tr", *(element("td", _text(cell)) for cell in row)) for row in rows)
    table = element("table", element("thead", head), element("tbody", *lines))
    return element("div", table, class_="table")


def _plot_title(title: str, remark: str) -> str:
    return element("figcaption", element("strong", escaped(title)), " ", escaped(remark))


def _estimates(plot: doc.EstimatePlot) -> str:
    ends = [end for each in plot.estimates for end in (*each.values, *(each.interval or ()))]
    axis = plots.Axis.around([*plot.scale, *ends])
    grid = plots.gridlines(axis)
    lines = []
    for each in plot.estimates:
        if each.interval:
            numbers = element("td", each.value_text) + element("td", each.interval_text)
        else:
            numbers = element("td", each.value_text, colspan=2)
        drawn = element("td", plots.estimate_row(each, axis, grid))
        lines.append(element("tr", element("th", escaped(each.label)), numbers, drawn))
    key = "95% interval" if any(each.interval for each in plot.estimates) else ""
    foot = (element("td", cell) for cell in ("", "", key, plots.scale_row(axis)))
    table = element("table", "<col>" * 4, *lines, element("tr", *foot), class_="plot")
    return element("figure", _plot_title(plot.title, plot.remark), table)


def _circuit(circuit: doc.CircuitDrawing) -> str:
    sentences = [circuit.caption, diagrams.CIRCUIT_KEY]
    if any(arrow.weight for arrow in circuit.arrows):
        sentences.append(diagrams.EDGES_KEY)
    legend = []
    for number, (name, members) in enumerate(circuit.groups):
        swatch = element("i", style=f"background: {diagrams.group_colour(number)}")
        legend.append((swatch + escaped(name), escaped(members)))
    caption = element("figcaption", escaped(" ".join(sentences)), _facts(legend))
    return element("figure", diagrams.circuit_picture(circuit), caption)
