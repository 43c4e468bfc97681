"""Runs every gate over one bundle and freezes the outcome. Verdicts are decided here and nowhere else."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from . import limits
from .bundle.discover import is_absent_submodule, is_bundle
from .bundle.folder import ROWS_FILE, Folder, claim_files, file_part
from .bundle.load import Bundle, load_bundle
from .bundle.reader import Reader, bundle_digest
from .bundle.rows import Row
from .codes import CODES, GATES, PREFIX
from .errors import InputError
from .gates.bundle_wide import bundle_problems, scan_problems
from .gates.evidence import changed_claims, evidence_gate
from .gates.graph import graph_gate
from .gates.negative import run_cases, runs_cases
from .gates.packed_files import packed_file_problems
from .gates.paths import Paths, trace
from .gates.problem import Problem, in_row
from .gates.schema import schema_gate
from .gates.source import Module, source_gate
from .gates.toy import TOY_KEY, ToyRun, toy_gate
from .privacy import REDACTED, quote, redact
from .review import BLOCKED, ERROR, PASS, Finding, Options, Review, RowReview
from .storage import read_file, sha256


class Inspection(NamedTuple):
    """A review with the material behind it, for the console. Only `review` is redacted."""

    review: Review
    bundle: Bundle | None = None
    paths: Sequence[Paths] = ()
    toy: ToyRun | None = None
    modules: Sequence[Module] = ()
    digests: Mapping[str, str] = {}

    def read_again(self, path: str) -> bytes:
        """A file that the check did not keep, provided that it is still the one that was judged."""
        data = read_file(self.bundle.folder.absolute(path), limits.GRAPH_BYTES, redact(path)) if self.bundle else b""
        if sha256(data) != self.digests.get(path):
            raise InputError(redact(path), "has changed since the check")
        return data


def inspect_bundle(path: str, options: Options) -> Inspection:
    try:
        if not path:  # an unset variable in a script must not stand for the current folder
            raise InputError(".", "is empty")
        if os.path.isfile(path):
            raise InputError(".", "is a file, and a bundle is a folder")
        if is_absent_submodule(path):
            raise InputError(".", "is a git submodule that is not checked out; run `git submodule update --init`")
        if os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK) and not is_bundle(path):
            raise InputError(".", f"holds no bundle of its own: there is no {ROWS_FILE} in it")
        return _inspect(Reader(Folder(path)), options)
    except InputError as error:
        return Inspection(unusable(error))
    except MemoryError:
        return Inspection(unusable(InputError(".", "needs more memory than is available")))


def unusable(error: InputError) -> Review:
    subject = "the path" if error.file == "." else "the file"
    message = error.cause if error.cause.startswith(("the ", "`")) else f"{subject} {error.cause}"
    problem = Problem("BUNDLE_UNUSABLE", message, error.file, line=error.line)
    return Review(ERROR, None, (_finding(problem, None, error.line),), (), {})


def _inspect(reader: Reader, options: Options) -> Inspection:
    bundle = load_bundle(reader)
    paths = [trace(row) for row in bundle.rows]
    spec = bundle.documents[ROWS_FILE].get(TOY_KEY)
    toy, toy_problems = (None, []) if spec is None else toy_gate(spec)
    evidence = evidence_gate(bundle, reader, options)
    cases, case_problems = run_cases(reader, options) if runs_cases(bundle.folder, options) else (None, [])
    reader.read_rest()
    if changed := bundle.folder.changed_since():
        raise InputError(changed, "changed during the check")
    modules, source_problems = source_gate(bundle, reader)
    refs = [row.refs() for row in bundle.rows]
    found = {ref: reader.cited(ref) for ref in {ref for each in refs for ref in each}}
    file_of = {ref: path or file_part(ref) for ref, path in found.items()}  # two refs may name parts of one file
    absent = {file_of[ref] for ref, path in found.items() if not path}
    cited = [{file_of[ref] for ref in each} for each in refs]

    problems = [*scan_problems(reader), *bundle_problems(bundle), *case_problems, *schema_gate(bundle)]
    problems += packed_file_problems(reader)
    if options.strict:
        problems += [
            in_row(row, "EVIDENCE_REF_UNRESOLVED", f"{quote(ref)} is cited but is not in the bundle", *place)
            for row in bundle.rows
            for ref, place in refs[row.number].items()
            if not found[ref]
        ]
    problems += [*graph_gate(bundle.rows, paths), *toy_problems, *evidence.problems]
    problems += [*changed_claims(bundle, reader), *source_problems]
    findings = _findings(bundle, problems)

    failed: dict[int | None, set[str]] = {None: set()}
    for finding in findings:
        failed.setdefault(finding.row, set()).add(finding.gate)
    rows = tuple(
        RowReview(
            _row_name(row),
            tuple(gate for gate in GATES if gate in failed[None] or gate in failed.get(row.number, ())),
            traced.path_count,
            tuple(map(redact, traced.strongest_nodes)),
            len(files),
            len(absent & files),
            evidence.states.get(row.number, "none"),
            evidence.passports.get(row.number),
            evidence.graphs.get(row.number),
        )
        for row, traced, files in zip(bundle.rows, paths, cited, strict=True)
    )
    inputs = reader.inputs()
    review = Review(
        status=BLOCKED if findings else PASS,
        bundle_digest=bundle_digest(inputs),
        findings=findings,
        rows=rows,
        inputs={_numbered(redact(name), index): digest for index, (name, digest) in enumerate(inputs.items())},
        cited_files=len({*file_of.values()}),
        cited_files_absent=len(absent),
        toy=toy.summary() if toy else None,
        verified_modules=tuple((redact(each.module_id), each.material_class) for each in modules if not each.reasons),
        negative_cases=cases,
        strict=options.strict,
        min_level=options.min_level,
        claim_files=[redact(name) for name in claim_files(found.values())],
    )
    return Inspection(review, bundle, paths, toy, modules, reader.digests)


def _numbered(name: str, index: int) -> str:
    return f"[redacted {index + 1}]" if name == REDACTED else name


def _row_name(row: Row) -> str:
    return _numbered(redact(name), row.number) if (name := row.replay_id) else f"[row {row.number + 1}]"


def _findings(bundle: Bundle, problems: list[Problem]) -> tuple[Finding, ...]:
    if not problems:
        return ()
    from .locate import Locator

    located = {problem.file for problem in problems if problem.line is None} & bundle.texts.keys()
    locators = {name: Locator(bundle.texts[name]) for name in located}
    return tuple(
        _finding(
            problem,
            None if problem.row is None else _row_name(bundle.rows[problem.row]),
            problem.line or (locators[problem.file].line(problem.place) if problem.file in locators else None),
        )
        for problem in sorted(problems, key=lambda problem: -1 if problem.row is None else problem.row)
    )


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
