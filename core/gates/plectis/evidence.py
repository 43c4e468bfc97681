"""Finds the graph and the table that each row cites. Only then is NumPy loaded."""

from collections.abc import Iterator

from ... import limits
from ...bundle.folder import ROWS_FILE
from ...bundle.reader import Reader
from ...claims.levels import EvidenceState, Level
from ...errors import InputError
from ...evidence.graphs.compression import decompressed
from ...evidence.sniffing import looks_like_graph, looks_like_table
from ..judgement import JudgedRow
from ..levels import level_faults
from ..options import Options
from ..problem import Problem, invalid_evidence
from .documents import Documents, cited_path
from .rows import GRAPH_REF, RECEIPT_REF, Row, in_row
from .toy import TOY_KEY
lazy from .cited_evidence import CitedEvidence

_LEVELS = {level.value: level for level in Level}


def evidence_problems(
    bundle: Documents, rows: list[JudgedRow], reader: Reader, options: Options
) -> Iterator[Problem]:
    """Each file is read once and dropped before the next, so memory follows the largest file, not their sum."""
    cited: CitedEvidence | None = None

    def judge() -> CitedEvidence:
        nonlocal cited
        cited = cited or CitedEvidence(bundle, rows, reader)
        return cited

    if any(row.claim for row in bundle.rows):
        judge()
    for field in (RECEIPT_REF, GRAPH_REF):
        for path, citing in _citing(bundle, field).items():
            try:
                data = reader.read(path, limits.GRAPH_BYTES)
                if field == GRAPH_REF and looks_like_graph(decompressed(data, path)):
                    yield from judge().graph(data, path, citing)
                elif field == RECEIPT_REF and path not in reader.hollow:
                    for row in citing:
                        rows[row.number].evidence = EvidenceState.UNGRADABLE
                    if looks_like_table(data):
                        yield from judge().table(data, path, citing)
            except InputError as error:
                for row in citing:
                    if field == RECEIPT_REF:
                        rows[row.number].evidence = EvidenceState.INVALID
                    yield invalid_evidence(error, row.number)
    has_toy = bundle.documents[ROWS_FILE].get(TOY_KEY) is not None
    if cited:
        yield from cited.last_problems(has_toy)
    if not has_toy:
        yield from _nothing_to_recompute(bundle.rows, cited.recomputed if cited else set())
    for row, judged in zip(bundle.rows, rows, strict=True):
        stated = row.fields.get("claim_level")
        declared = _LEVELS.get(stated) if isinstance(stated, str) else None
        if cited and declared:
            declared = cited.declared_today(judged, declared)
        for code, message in level_faults(judged.passport, declared, options.min_level):
            yield in_row(
                row, code, message, RECEIPT_REF if code == "CLAIM_LEVEL_TOO_LOW" else "claim_level"
            )


def _citing(bundle: Documents, field: str) -> dict[str, list[Row]]:
    citing: dict[str, list[Row]] = {}
    for row in bundle.rows:
        path = cited_path(bundle, row, field)
        if path:
            citing.setdefault(path, []).append(row)
    return citing


def _nothing_to_recompute(rows: list[Row], recomputed: set[int]) -> Iterator[Problem]:
    code = "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"
    if not recomputed:
        yield Problem(
            code,
            "there is no toy model, and no row cites a graph or a table that is here",
            ROWS_FILE,
        )
        return
    for row in rows:
        if row.number not in recomputed:
            yield in_row(
                row,
                code,
                "there is no toy model, and this row cites no graph or table that is here",
            )
