"""Runs every gate over one bundle and freezes the outcome. Verdicts are decided here and nowhere else."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .. import limits
from ..bundle.discover import is_absent_submodule, is_bundle
from ..bundle.folder import CLAIMS_FILE, MANIFEST_FILE, ROWS_FILE, Folder
from ..bundle.reader import Reader, bundle_digest
from ..claims.description import describe
from ..claims.levels import EvidenceState
from ..codes import CODES, GATES, PREFIX
from ..errors import InputError
from ..gates.judgement import JudgedRow, Judgement
from ..gates.options import Options
from ..gates.packed_files import FILE_CHANGED, packed_file_problems
from ..gates.problem import Problem
from ..gates.scan import scan_problems
from ..privacy import REDACTED, redact
from ..storage import read_file, sha256
from .result import Finding, Review, RowReview, Status
lazy from ..gates.claims import judge_claims
lazy from ..gates.plectis.judge import judge_plectis
lazy from ..gates.plectis.negative import run_folder
lazy from ..locate import Locator


class Inspection(NamedTuple):
    """A review with the material behind it, for the console and for replays. Only `review` is redacted."""

    review: Review
    folder: Folder | None = None  # None when nothing was judged
    judgement: Judgement = Judgement()
    digests: Mapping[str, str] = {}

    def read_again(self, path: str) -> bytes:
        """A file that the check did not keep, provided that it is still the one that was judged."""
        if self.folder is None or path not in self.digests:
            raise InputError(redact(path), "is not in the bundle")
        data = read_file(self.folder.absolute(path), limits.GRAPH_BYTES, redact(path))
        if sha256(data) != self.digests[path]:
            raise InputError(redact(path), "has changed since the check")
        return data


def inspect_bundle(path: str, options: Options) -> Inspection:
    try:
        _require_bundle(path)
        return _inspect(Reader(Folder(path)), options)
    except InputError as error:
        return Inspection(unusable(error))
    except MemoryError:
        return Inspection(unusable(InputError(".", "needs more memory than is available")))


def _require_bundle(path: str) -> None:
    if not path:  # an unset variable in a script must not stand for the current folder
        raise InputError(".", "is empty")
    if os.path.isfile(path):
        raise InputError(".", "is a file, and a bundle is a folder")
    if is_absent_submodule(path):
        raise InputError(
            ".", "is a git submodule that is not checked out; run `git submodule update --init`"
        )
    if os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK) and not is_bundle(path):
        raise InputError(
            ".", f"holds no bundle of its own: there is no {CLAIMS_FILE} or {ROWS_FILE} in it"
        )


def unusable(error: InputError) -> Review:
    subject = "the path" if error.file == "." else "the file"
    message = error.cause if error.cause.startswith(("the ", "`")) else f"{subject} {error.cause}"
    problem = Problem("BUNDLE_UNUSABLE", message, error.file, line=error.line)
    return Review(Status.ERROR, None, (_finding(problem, None, error.line),), (), {})


def _judge(reader: Reader, options: Options) -> Judgement:
    """Each format's gates are loaded only for a bundle of that format."""
    has_claims = os.path.lexists(reader.folder.absolute(CLAIMS_FILE))
    has_rows = os.path.lexists(reader.folder.absolute(ROWS_FILE))
    if has_claims and has_rows:
        raise InputError(
            ROWS_FILE, f"stands beside {CLAIMS_FILE}, so it is unclear which holds the claims"
        )
    if not has_claims:
        return judge_plectis(reader, options)
    reader.document(MANIFEST_FILE)  # without it, nothing would show that a packed file is missing
    judgement = judge_claims(reader, options)
    if options.run_negative_cases or options.negative_cases_dir:
        refused, problems = run_folder(options.negative_cases_dir)
        return judgement._replace(negative_cases=refused, problems=[*judgement.problems, *problems])
    return judgement


def _inspect(reader: Reader, options: Options) -> Inspection:
    judgement = _judge(reader, options)
    changed = reader.folder.changed_since()
    if changed:
        raise InputError(changed, "changed during the check")
    problems = [*scan_problems(reader), *packed_file_problems(reader), *judgement.problems]
    _mark_edited(judgement.rows, problems)
    findings = _findings(judgement, problems)
    failed: dict[int | None, set[str]] = {None: set()}
    for finding in findings:
        failed.setdefault(finding.row, set()).add(finding.gate)
    cited = {path for row in judgement.rows for path in row.cited}
    inputs = reader.inputs()
    verified = [module for module in judgement.modules if not module.reasons]
    review = Review(
        status=Status.BLOCKED if findings else Status.PASS,
        bundle_digest=bundle_digest(inputs),
        findings=findings,
        rows=tuple(_row_review(row, failed, judgement.absent) for row in judgement.rows),
        inputs={
            _numbered(redact(name), index): digest
            for index, (name, digest) in enumerate(inputs.items())
        },
        cited_files=len(cited),
        cited_files_absent=len(judgement.absent),
        toy=judgement.toy_summary,
        verified_modules=tuple(
            (redact(module.module_id), module.material_class) for module in verified
        ),
        negative_cases=judgement.negative_cases,
        strict=options.strict,
        min_level=options.min_level,
        claim_files=[
            redact(name) for name in sorted({*judgement.documents, *cited} - judgement.absent)
        ],
    )
    return Inspection(review, reader.folder, judgement, reader.digests)


def _mark_edited(rows: Sequence[JudgedRow], problems: Sequence[Problem]) -> None:
    """So that no view shows a level that came from an edit by hand as though it were earned."""
    edited = {problem.file for problem in problems if problem.code == FILE_CHANGED}
    for row in rows:
        if row.passport and not edited.isdisjoint((CLAIMS_FILE, *row.cited)):
            row.evidence = EvidenceState.EDITED


def _row_review(
    row: JudgedRow, failed: Mapping[int | None, set[str]], absent: frozenset[str]
) -> RowReview:
    own = failed.get(row.number, ())
    return RowReview(
        _row_name(row),
        tuple(gate for gate in GATES if gate in failed[None] or gate in own),
        row.paths.path_count if row.paths else None,
        tuple(map(redact, row.paths.strongest_nodes)) if row.paths else (),
        len(row.cited),
        len(absent.intersection(row.cited)),
        row.evidence,
        row.passport,
        row.graph_figures,
        describe(row.study.claim) if row.study else None,
        tuple(row.remarks),
    )


def _numbered(name: str, index: int) -> str:
    return f"[redacted {index + 1}]" if name == REDACTED else name


def _row_name(row: JudgedRow) -> str:
    return _numbered(redact(row.name), row.number) if row.name else f"[row {row.number + 1}]"


def _findings(judgement: Judgement, problems: Sequence[Problem]) -> tuple[Finding, ...]:
    if not problems:
        return ()
    located = {
        problem.file for problem in problems if problem.line is None
    } & judgement.texts.keys()
    locators = {name: Locator(judgement.texts[name]) for name in located}
    findings = []
    for problem in sorted(problems, key=lambda problem: -1 if problem.row is None else problem.row):
        name = None if problem.row is None else _row_name(judgement.rows[problem.row])
        line = problem.line or (
            locators[problem.file].line(problem.place) if problem.file in locators else None
        )
        findings.append(_finding(problem, name, line))
    return tuple(findings)


def _finding(problem: Problem, replay_id: str | None, line: int | None) -> Finding:
    code = CODES[problem.code]
    steps = (redact(step).replace("~", "~0").replace("/", "~1") for step in map(str, problem.place))
    return Finding(
        error_code=PREFIX + problem.code,
        gate=problem.gate or code.gate,
        replay_id=replay_id,
        row=problem.row,
        file=redact(problem.file),
        pointer="".join(f"/{step}" for step in steps),
        line=line,
        message=problem.message,
        fix=code.fix,
    )
