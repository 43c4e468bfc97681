"""The four gates, for a Plectis bundle."""

from collections.abc import Iterator

from ...bundle.folder import ROWS_FILE, file_part
from ...bundle.reader import Reader
from ...evidence.subgraph import trace
from ...privacy import quote
from ..judgement import JudgedRow, Judgement
from ..options import Options
from ..problem import Problem
from .bundle_wide import bundle_problems
from .documents import Documents, load_documents
from .evidence import evidence_problems
from .graph import graph_gate
from .negative import run_cases, runs_cases
from .rows import ROWS_KEY, admits_private_material, in_row
from .schema import schema_gate
from .source import source_gate
from .toy import TOY_KEY, toy_gate


def judge_plectis(reader: Reader, options: Options) -> Judgement:
    bundle = load_documents(reader)
    rows = [JudgedRow(row.number, row.replay_id) for row in bundle.rows]
    paths = [trace(row.graph) for row in bundle.rows]
    for judged, row, traced in zip(rows, bundle.rows, paths, strict=True):
        judged.subgraph = (
            row.graph._replace(labels={}) if admits_private_material(row.fields) else row.graph
        )
        judged.paths = traced
    spec = bundle.documents[ROWS_FILE].get(TOY_KEY)
    toy, toy_problems = (None, []) if spec is None else toy_gate(spec)
    evidence = list(evidence_problems(bundle, rows, reader, options))
    cases, case_problems = (
        run_cases(reader, options) if runs_cases(bundle.folder, options) else (None, [])
    )
    reader.read_rest()
    modules, source_problems = source_gate(bundle, reader)
    absent: set[str] = set()
    unresolved = list(_cite(bundle, rows, reader, absent, options.strict))
    problems = [*bundle_problems(bundle), *case_problems, *schema_gate(bundle), *unresolved]
    problems += [*graph_gate(bundle.rows, paths), *toy_problems, *evidence, *source_problems]
    return Judgement(
        rows=rows,
        problems=problems,
        rows_at=(ROWS_FILE, ROWS_KEY),
        texts=bundle.texts,
        documents=bundle.documents,
        absent=frozenset(absent),
        modules=modules,
        negative_cases=cases,
        row_fields=[row.fields for row in bundle.rows],
        toy_summary=toy.summary() if toy else None,
        toy_run=toy,
    )


def _cite(
    bundle: Documents, rows: list[JudgedRow], reader: Reader, absent: set[str], strict: bool
) -> Iterator[Problem]:
    """Fills in each row's cited files, and `absent`. Two refs may name parts of one file."""
    files: dict[str, str] = {}
    for judged, row in zip(rows, bundle.rows, strict=True):
        refs = row.refs()
        for ref in refs:
            if ref in files:
                continue
            path = reader.cited(ref)
            files[ref] = path or file_part(ref)
            if path is None:
                absent.add(files[ref])
        judged.cited = list(dict.fromkeys(map(files.__getitem__, refs)))
        for ref, place in refs.items() if strict else ():
            if files[ref] in absent:
                yield in_row(
                    row,
                    "EVIDENCE_REF_UNRESOLVED",
                    f"{quote(ref)} is cited but is not in the bundle",
                    *place,
                )
