"""Finds the graph and the table that each row cites, and holds the row to them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from .. import limits
from ..bundle.folder import REQUIRED_FILES, ROWS_FILE
from ..bundle.load import Bundle
from ..bundle.reader import Reader
from ..bundle.rows import GRAPH_REF, RECEIPT_REF, Row, given
from ..errors import InputError
from ..jsonio import Json
from ..passport.claim import is_frozen
from ..passport.types import LEVELS, Passport, claim_scope, level_rank
from ..review import Options
from .problem import Problem, in_row
from .toy import TOY_KEY

_SNIFFED_BYTES = 1 << 16


class Evidence(NamedTuple):
    """By row number."""

    graphs: dict[int, Json | None]  # None: cited, but it cannot be scored
    passports: dict[int, Passport]
    states: dict[int, str]  # as `RowReview.evidence`
    problems: list[Problem]


def looks_like_graph(data: bytes) -> bool:
    """Judged from the bytes, so that a damaged graph is refused rather than passed over as some other format."""
    text = data.replace(b"\0", b"") if b"\0" in data[:4] else data
    return b'"feature_type"' in text or b'"qParams"' in text or (b'"nodes"' in text and b'"links"' in text)


def looks_like_table(data: bytes) -> bool:
    """Likewise: a line near the top names two of the runs as fields, or the file has a summary's own key."""
    head = data[:_SNIFFED_BYTES].replace(b"\0", b"").lower()
    field = rb"""(?:^|[,;\t|{\xbf\xfe])\s*"?(clean|corrupt|denoise|noise)"?\s*(?=[,;\t|]|:\s*[-\dn"]|$)"""
    named = [{*re.findall(field, line)} for line in head.splitlines()[:100]]
    return b'"patch_candidate"' in head or any(len(runs) > 1 and runs & {b"denoise", b"noise"} for runs in named)


def cited_path(bundle: Bundle, row: Row, field: str) -> str | None:
    path = bundle.folder.cited(ref) if (ref := given(row.fields.get(field))) else None
    return None if path in REQUIRED_FILES else path


def evidence_gate(bundle: Bundle, reader: Reader, options: Options) -> Evidence:
    """Each file is read once and dropped before the next, so memory follows the largest file, not their sum."""
    citing: dict[str, dict[str, list[Row]]] = {}
    for row in bundle.rows:
        for field in (GRAPH_REF, RECEIPT_REF):
            if path := cited_path(bundle, row, field):
                citing.setdefault(path, {GRAPH_REF: [], RECEIPT_REF: []})[field].append(row)
    found = Evidence({}, {}, {}, [])
    has_toy = bundle.documents[ROWS_FILE].get(TOY_KEY) is not None
    off_table: dict[int, list[Problem]] = {}  # how each row's story departs from its table

    @lru_cache(maxsize=1)  # rows mostly share one prompt file
    def planned(path: str | None) -> dict[str, str]:
        from ..experiment.pairs import planned_splits

        return planned_splits(reader.read(path, limits.DOCUMENT_BYTES)) if path else {}

    for path, rows in citing.items():
        found.states.update((row.number, "ungradable") for row in rows[RECEIPT_REF])
        try:
            data = reader.read(path, limits.GRAPH_BYTES)
        except InputError as error:
            found.problems.extend(_invalid(error, rows[GRAPH_REF] + rows[RECEIPT_REF]))
            continue
        if path in reader.hollow:  # it counts as absent
            found.states.update((row.number, "none") for row in rows[RECEIPT_REF])
        if rows[GRAPH_REF] and looks_like_graph(data):  # a shortcut
            _score(data, path, rows[GRAPH_REF], found)
        if rows[RECEIPT_REF] and looks_like_table(data):  # a shortcut
            off_table |= _grade(data, path, rows[RECEIPT_REF], found, lambda row: planned(_public_prompts(bundle, row)))
    for number, problems in off_table.items():
        row = bundle.rows[number]
        from_table = cited_path(bundle, row, GRAPH_REF) == cited_path(bundle, row, RECEIPT_REF)
        if number not in found.graphs and (from_table or not has_toy):
            found.problems.extend(problems)
    if not has_toy:
        recomputed = {*found.graphs, *off_table, *(n for n, state in found.states.items() if state == "invalid")}
        found.problems.extend(_nothing_to_recompute(bundle.rows, recomputed))
    for row in bundle.rows:
        found.problems.extend(_levels(row, found.passports.get(row.number), options.min_level))
    return found


def changed_claims(bundle: Bundle, reader: Reader) -> Iterator[Problem]:
    """Call this once every file has been read."""
    for row in bundle.rows:
        if is_frozen(row.claim) is False:
            message = "the wording, components, graph, doses, exclusions or scope differ from the frozen ones"
            yield in_row(row, "CLAIM_CHANGED_AFTER_FREEZE", message, "claim")
        path = _public_prompts(bundle, row)
        if path and reader.digests.get(path) != claim_scope(row.claim).get("prompt_digest"):
            message = "the prompt file does not match the claim's prompt digest"
            yield in_row(row, "CLAIM_CHANGED_AFTER_FREEZE", message, "toy_prompt_ref")


def _public_prompts(bundle: Bundle, row: Row) -> str | None:
    is_public = claim_scope(row.claim).get("pairs_public") is True
    return cited_path(bundle, row, "toy_prompt_ref") if is_public else None


def _score(data: bytes, path: str, rows: list[Row], found: Evidence) -> None:
    from .graph_story import judge_graph  # NumPy is loaded only for a bundle that needs it

    try:
        scores, problems = judge_graph(data, path, rows)
    except InputError as error:
        scores, problems = {}, list(_invalid(error, rows))
    found.graphs.update((row.number, scores.get(row.number)) for row in rows)
    found.problems.extend(problems)


def _grade(
    data: bytes, path: str, rows: list[Row], found: Evidence, planned: Callable[[Row], dict[str, str]]
) -> dict[int, list[Problem]]:
    from .table_story import judge_table

    off_table = {}
    try:
        for row, passport, problems, departures in judge_table(data, path, rows, planned):
            found.passports[row.number], found.states[row.number] = passport, "graded"
            found.problems.extend(problems)
            if departures is not None:
                off_table[row.number] = departures
    except InputError as error:
        found.states.update((row.number, "invalid") for row in rows)
        found.problems.extend(_invalid(error, rows))
    return off_table


def _invalid(error: InputError, rows: list[Row]) -> Iterator[Problem]:
    return (Problem("EVIDENCE_INVALID", error.cause, error.file, row=row.number, line=error.line) for row in rows)


def _nothing_to_recompute(rows: list[Row], recomputed: set[int]) -> Iterator[Problem]:
    code = "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"
    if not recomputed:
        yield Problem(code, "there is no toy model, and no row cites a graph or a table that is here", ROWS_FILE)
        return
    for row in rows:
        if row.number not in recomputed:
            yield in_row(row, code, "there is no toy model, and this row cites no graph or table that is here")


def _levels(row: Row, passport: Passport | None, min_level: str | None) -> Iterator[Problem]:
    level, declared = passport["level"] if passport else None, row.fields.get("claim_level")
    carried = f'its evidence carries "{level}"' if level else "it has no evidence that can be graded"
    if declared in LEVELS and level_rank(declared) > level_rank(level):
        yield in_row(row, "CLAIM_LEVEL_OVERSTATED", f'the row declares "{declared}", but {carried}', "claim_level")
    if level_rank(min_level) > level_rank(level):
        yield in_row(row, "CLAIM_LEVEL_TOO_LOW", f'"{min_level}" is demanded of the row, but {carried}', RECEIPT_REF)
