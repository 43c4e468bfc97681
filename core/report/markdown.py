"""The report document as GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import assert_never

from .. import limits
from ..privacy import visible
from ..review.result import Tone
from . import document as doc
from .compose import Extent, report
from .subject import Subject, tally

_SHORTENED = "This report is shortened to fit a job summary. The JSON report gives all of it."
_DOTS = {Tone.SUPPORTED: "&#x1F7E2;", Tone.UNPROVEN: "&#x1F7E1;", Tone.REFUSED: "&#x1F534;"}
_LINKS_LISTED = 12

# Any other word could become markup, a link, a mention or an emoji, and goes in a code span.
_PLAIN_WORD = re.compile(r"""(?:[^\W_]|(?<=[^\W_])_(?=[^\W_])|[.,;%'"()/+=?!’–—-])*:?|[<>]=?""")
_LINKED_WORD = re.compile(r"www\.|\bgh-\d", re.IGNORECASE)
_OPENS_A_BLOCK = re.compile(r"(?:[-+=]+|\d+[.)])$|>")


def markdown_report(subjects: Sequence[Subject], stands_alone: bool = False) -> str:
    """As much of the report as fits in the summary of a job."""
    texts = map(markdown, _ever_shorter(subjects, stands_alone))
    return next(text for text in texts if len(text.encode()) <= limits.JOB_SUMMARY_BYTES)


def _ever_shorter(subjects: Sequence[Subject], stands_alone: bool) -> Iterator[doc.Document]:
    """The whole, then without details, then with less of each bundle, then with fewer bundles."""
    yield report(subjects, Extent(stands_alone))
    preface = [tally(subjects), _SHORTENED]
    for most in (None, 1000, 100, 10, 1):
        least = Extent(stands_alone, has_details=False, most=most)
        yield report(subjects, least, preface)
    worst_first = sorted(subjects, key=_badness, reverse=True)
    count = len(subjects)
    while count:
        count //= 2
        left_out = f"Left out are {tally(worst_first[count:])}."
        yield report(worst_first[:count], least, [*preface, left_out])


def _badness(subject: Subject) -> tuple[int, bool, int]:
    review = subject.review
    return review.status.exit_code, bool(subject.rejections), list(Tone).index(review.tone)


def markdown(document: doc.Document) -> str:
    return "\n\n".join([f"## {_words(document.title)}", *_blocks(document.blocks, 3)]) + "\n"


def _blocks(blocks: Iterable[doc.Block], depth: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case doc.Section():
                yield from _section(block, depth)
            case doc.Paragraph(text, voice):
                yield f"> {_text(text)}" if voice is doc.Voice.CLAIM else _text(text)
            case doc.Bullets(items):
                yield "\n".join(f"- {_text(item)}" for item in items)
            case doc.Facts(entries):
                yield _facts(entries)
            case doc.Table(titles, rows):
                yield _table(titles, rows)
            case doc.Commands(lines):
                fence = _fence("\n".join(lines), shortest=3)
                yield "\n".join([fence, *map(_inert, lines), fence])
            case doc.EstimatePlot(title, remark, estimates):
                yield _estimates(title, remark, estimates)
            case doc.CurvePlot(curve):
                points = [
                    doc.Estimate(f"{curve.axis} {point.x:,g}", (point.y,), point.interval)
                    for point in curve.points
                ]
                yield _estimates(curve.title, curve.remark, points)
            case doc.GraphDrawing() | doc.CircuitDrawing():
                yield from _drawing(block)
            case _:
                assert_never(block)


def _section(section: doc.Section, depth: int) -> Iterator[str]:
    if section.is_detail:
        yield f"<details><summary>{_text(section.title)}</summary>"
    else:
        yield f"{'#' * depth} {_heading(section.title)}"
    yield from _blocks(section.blocks, depth + 1)
    if section.is_detail:
        yield "</details>"


def _heading(title: doc.Text) -> str:
    """A verdict's dot goes last, so that the heading starts with its word."""
    if isinstance(title, list) and isinstance(title[0], doc.Mark):
        return f"{_text([title[0].text, *title[1:]])} {_DOTS[title[0].tone]}"
    return _text(title)


def _facts(entries: Iterable[tuple[str, doc.Text]]) -> str:
    return "\n".join(
        f"- **{_words(name.strip()) or '-'}**: {_text(text)}" for name, text in entries
    )


def _estimates(title: str, remark: str, estimates: Iterable[doc.Estimate]) -> str:
    rows = [(each.label, each.value_text, each.interval_text) for each in estimates]
    return _table((title, remark or "value", "95% interval"), rows)


def _drawing(drawing: doc.GraphDrawing | doc.CircuitDrawing) -> Iterator[str]:
    arrows = drawing.arrows[:_LINKS_LISTED]
    listed = f" The table lists {len(arrows)}." if len(drawing.arrows) > len(arrows) else ""
    yield _words(drawing.caption + listed)
    if isinstance(drawing, doc.GraphDrawing):
        names = [
            f"{node.name} ({node.label})" if node.label else node.name for node in drawing.nodes
        ]
    else:
        names = [node.name for node in drawing.nodes]
        if drawing.groups:
            yield _facts(drawing.groups)
    rows = [
        (names[source], names[target], "" if weight is None else f"{weight:.3g}")
        for source, target, weight, _ in arrows
    ]
    if rows:
        yield _table(("from", "to", "weight"), rows)


def _table(titles: Sequence[str], rows: Iterable[Sequence[doc.Text]]) -> str:
    def line(cells: Iterable[doc.Text]) -> str:
        return "| " + " | ".join(_text(cell).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(titles), "| --- " * len(titles) + "|", *map(line, rows)])


def _text(text: doc.Text) -> str:
    match text:
        case list():
            return reduce(_joined, map(_text, text), "")
        case doc.Code() | doc.Reference():
            return _code(text.text)
        case doc.Strong():
            return f"**{_words(text.text)}**"
        case doc.Mark():
            return f"{_DOTS[text.tone]} {_words(text.text)}"
        case _:
            return _words(text)


def _joined(before: str, after: str) -> str:
    """Two code spans that touched would be read as one."""
    return f"{before} {after}" if before.endswith("`") and after.startswith("`") else before + after


def _words(text: str) -> str:
    words = re.split(r"\s+", text)
    written = [word if _is_plain(word) else _code_word(word) for word in words]
    first = 0 if words[0] or len(words) == 1 else 1
    if _OPENS_A_BLOCK.match(written[first]):
        written[first] = re.sub(r"[-+=.)>]", r"\\\g<0>", written[first], count=1)
    return " ".join(written)


def _is_plain(word: str) -> bool:
    return bool(_PLAIN_WORD.fullmatch(word)) and not _LINKED_WORD.search(word)


def _code_word(word: str) -> str:
    """The punctuation after it belongs to the sentence."""
    name = word.rstrip(",;.") or word
    return _code(name) + word[len(name) :]


def _inert(text: str) -> str:
    """A CI runner obeys `##[` anywhere in a log."""
    return visible(text).replace("##[", "##\\[")


def _fence(text: str, shortest: int = 1) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """A code span, in which no link, mention or tag comes alive."""
    text = _inert(text)
    fence = _fence(text)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
