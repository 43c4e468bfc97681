"""Puts the report document together. What a report says is decided here, and only here."""

import os
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import VERSION
from ..claims.description import Description
from ..claims.levels import JUSTIFIES, NOT_SUPPORTED, Level, Support
from ..codes import GATES, PREFIX
from ..review.result import Finding, Review, RowReview, Status, Tone
from ..wording import counted
from .document import (
    Block,
    Bullets,
    Code,
    Commands,
    Document,
    Facts,
    Mark,
    Paragraph,
    Reference,
    Section,
    Span,
    Strong,
    Table,
    Text,
    Voice,
    with_code,
)
from .subject import Decided, Subject, rows_shown, tally, verdict, wording
lazy from ..protocols.passport import Passport
lazy from ..review.outcomes import Outcome
lazy from .passports import passport_facts, passport_sections

_FAIL = Mark("FAIL", Tone.REFUSED)
_TERMS = [
    ("Bundle", "A folder with claims about a neural network, and the evidence for them."),
    (
        "Gates",
        "Four checks of a bundle: its fields are whole (schema), its parts are connected (graph), "
        "its figures follow from its data (recompute), and its code is unchanged (source). "
        "A pass says that the bundle is well formed, and no more.",
    ),
    (
        "Pair",
        "A clean prompt that shows the behaviour, and a corrupt one that does not. "
        "The gap is how far the metric differs between them. "
        "Held-out pairs are those that were not used to find the claim.",
    ),
    ("Passport", "The tests that a claim's evidence has passed. They set its level."),
    (
        "Verified",
        "Enough of the reviewers whom the team lists have signed their approval of these very "
        "files, and no rejection stands. It does not raise a claim's level.",
    ),
    (
        "Levels",
        "From the weakest, with what each may justify: "
        + "; ".join(f"{level} ({JUSTIFIES[level]})" for level in list(Level)[1:])
        + ".",
    ),
]
_NOT_REPLAYED = (
    "The figures are recomputed from the measurements that the author recorded. "
    "Only a replay shows that those came from the model."
)
_REPLAYED = "A trusted approver signed that they measured it again in full, and that it agreed."


class Extent(NamedTuple):
    """How much a report tells."""

    stands_alone: bool = False  # for a reader who has neither the tool nor the repository
    has_details: bool = True  # drawings, figures, passports and scopes
    most: int | None = None  # rows, findings and comments for each bundle


def report(subjects: Sequence[Subject], extent: Extent, preface: Sequence[str] = ()) -> Document:
    """`preface` takes the place of the tally, in a report that leaves something out."""
    blocks: list[Block] = [Paragraph(text) for text in preface or [tally(subjects)]]
    if extent.stands_alone and len(subjects) > 1:
        blocks.append(_contents(subjects))
    elif extent.stands_alone and not preface:
        blocks.clear()  # a tally of one says nothing
    for number, subject in enumerate(subjects, 1):
        blocks.append(_bundle(subject, extent, f"bundle-{number}"))
    if not extent.stands_alone:
        return Document("circuit-review", blocks)
    credit = Paragraph(f"Written by circuit-review {VERSION}.", Voice.ASIDE)
    blocks.append(Section("How to read this report", [Facts(_TERMS), credit]))
    what = subjects[0].path if len(subjects) == 1 else counted(len(subjects), "bundle")
    return Document(f"Review of {what}", blocks)


def review_blocks(review: Review) -> list[Block]:
    return [_bundle(Subject("", review), Extent(), anchor="")]


def passport_blocks(passport: Passport) -> list[Block]:
    if passport.support.is_refuted:
        mark = Mark(NOT_SUPPORTED, Tone.REFUSED)
    elif passport.support is Support.SUPPORTED:
        mark = Mark(passport.level, Tone.SUPPORTED)
    else:
        mark = Mark(passport.level, Tone.UNPROVEN)
    facts = Facts([("Level", mark), *passport_facts(passport), *_bounds(passport.claim)])
    sections = [*passport_sections(passport), *_scope(passport.claim)]
    return [*_wording(passport.claim), facts, *sections]


def replay_blocks(claims: Sequence[tuple[str, Outcome]]) -> list[Block]:
    rows = [
        (name, each.status, f"{each.pairs_checked} of {each.pairs}", str(each.difference_count))
        for name, each in claims
    ]
    return [Table(("claim", "replay", "pairs", "differences"), rows)]


def _status(review: Review) -> Mark:
    return Mark(review.status.upper(), review.tone)


def _contents(subjects: Sequence[Subject]) -> Table:
    rows: list[list[Text]] = []
    for number, subject in enumerate(subjects, 1):
        review = subject.review
        first = wording(review.rows[0]) if review.rows else ""
        if first and len(review.rows) > 1:
            first += f" (And {counted(len(review.rows) - 1, 'more claim')}.)"
        outcome: list[Span] = [_status(review), " ", review.level_text]
        if any(each.tone is Tone.REFUSED for each in subject.signoffs):
            outcome += [" ", Mark("rejected", Tone.REFUSED)]
        name = Reference(subject.path, f"bundle-{number}")
        rows.append([name, first or "None stated.", outcome, _standing(subject)])
    return Table(("bundle", "claim", "verdict", "review"), rows)


def _standing(subject: Subject) -> Span:
    found = subject.verification
    if found:
        return Mark(found.headline, found.tone) if found.tone else Strong(found.headline)
    if subject.signoffs:
        return f"{counted(len(subject.signoffs), 'sign-off')}, checked against no list of reviewers"
    return "nobody has signed"


def _bundle(subject: Subject, extent: Extent, anchor: str) -> Section:
    review = subject.review
    numbers = _rows_told(review, extent)
    told = {
        number: anchor and f"{anchor}-claim-{number + 1}"
        for number in numbers
        if review.rows[number].claim or review.rows[number].passport or number in subject.drawings
    }
    blocks: list[Block] = [Paragraph(review.summary)]
    if extent.stands_alone and review.status is not Status.ERROR:
        details = subject.verification.comments if subject.verification else ()
        blocks.append(Facts([("Review", _standing(subject)), *details]))
    blocks += _overview(review, numbers, told)
    blocks += _findings(subject, extent.most)
    claims = [_claim(subject, number, extent, target) for number, target in told.items()]
    signoffs = [*_signoffs(subject, extent)]
    blocks += signoffs + claims if subject.rejections else claims + signoffs
    if extent.stands_alone and review.status is not Status.ERROR:
        blocks.append(_how_to_replay(subject))
    name: list[Span] = [" ", Code(subject.path)] if subject.path else []
    return Section([_status(review), *name], blocks, anchor)


def _rows_told(review: Review, extent: Extent) -> list[int]:
    rows = review.rows
    numbers = list(range(len(rows))) if extent.stands_alone else rows_shown(rows)
    if extent.most is None:
        return numbers
    numbers.sort(key=lambda n: (not rows[n].failed_gates, -list(Tone).index(rows[n].tone)))
    return numbers[: extent.most]


def _overview(review: Review, numbers: list[int], anchors: dict[int, str]) -> Iterator[Block]:
    lines: list[list[Text]] = []
    for number in numbers:
        row = review.rows[number]
        anchor = anchors.get(number)
        name: list[Span] = [Reference(row.replay_id, anchor) if anchor else Code(row.replay_id)]
        if wording(row) and len(numbers) > 1:
            name += [" ", wording(row)]
        gates = [_FAIL if gate in row.failed_gates else "pass" for gate in GATES]
        lines.append([name, *gates, Mark(verdict(row), row.tone)])
    if lines:
        yield Table(("claim", *GATES, "level"), lines)
    passing = review.rows_passed - sum(not review.rows[n].failed_gates for n in numbers)
    failing = len(review.rows) - len(numbers) - passing
    yield from _left_out(failing, "more failing row")
    yield from _left_out(passing, "more passing row")


def _left_out(count: int, noun: str) -> Iterator[Paragraph]:
    if count:
        yield Paragraph(f"And {counted(count, noun)}.")


def _findings(subject: Subject, most: int | None) -> Iterator[Block]:
    findings = subject.review.findings
    shown = findings[:most]
    if shown:
        yield Bullets([_finding(subject.path, each) for each in shown])
    yield from _left_out(len(findings) - len(shown), "more finding")


def _finding(bundle: str, finding: Finding) -> Text:
    place = os.path.normpath(os.path.join(bundle, finding.place))
    spans: list[Span] = [Strong(finding.error_code.removeprefix(PREFIX)), " at ", Code(place)]
    if finding.replay_id:
        spans += [", row ", Code(finding.replay_id)]
    return [*spans, ": ", Code(finding.message), ". ", *with_code(finding.fix)]


def _signoffs(subject: Subject, extent: Extent) -> Iterator[Section]:
    signoffs = list(subject.signoffs) if extent.stands_alone else subject.rejections
    signoffs.sort(key=lambda each: not each.is_objection)
    shown = signoffs[: extent.most]
    blocks = [block for each in shown for block in _signoff(each, extent.most)]
    blocks += _left_out(len(signoffs) - len(shown), "more sign-off")
    if blocks or extent.stands_alone:
        yield Section("Sign-offs", blocks or [Paragraph("Nobody has signed this bundle.")])


def _signoff(signoff: Decided, most: int | None) -> Iterator[Block]:
    mark = Mark(signoff.headline, signoff.tone) if signoff.tone else Strong(signoff.headline)
    yield Paragraph([mark, " ", signoff.date] if signoff.date else mark)
    comments = signoff.comments[:most]
    if comments:
        yield Facts(comments)
    yield from _left_out(len(signoff.comments) - len(comments), "more comment")


def _claim(subject: Subject, number: int, extent: Extent, anchor: str) -> Section:
    row = subject.review.rows[number]
    details: list[Block] = [subject.drawings[number]] if number in subject.drawings else []
    facts: list[tuple[str, Text]] = [("Verdict", Mark(verdict(row), row.tone))]
    if row.passport:
        facts += passport_facts(row.passport)
        if row.replay_id in subject.replayed:
            facts.append(("Replay", _REPLAYED))
        details += passport_sections(row.passport) if extent.has_details else ()
    else:
        facts.append(("Strongest doubt", row.doubt))
    facts += [*_bounds(row.claim), *_graph_facts(row)]
    blocks: list[Block] = [*_wording(row.claim), Facts(facts)]
    if extent.has_details:
        blocks += [*details, *_scope(row.claim)]
    return Section(["Claim ", Code(row.replay_id)], blocks, anchor)


def _wording(claim: Description | None) -> Iterator[Paragraph]:
    if claim and claim.wording:
        yield Paragraph(claim.wording, Voice.CLAIM)


def _bounds(claim: Description | None) -> Iterator[tuple[str, Text]]:
    if claim:
        yield "Model", claim.scope.get("model", "None is stated.")
        yield "Limits", claim.limits or "None are stated."


def _graph_facts(row: RowReview) -> Iterator[tuple[str, Text]]:
    if row.graph and row.graph.get("replacement_score") is not None:
        yield (
            "Graph scores",
            "Replacement {replacement_score:.2f} and completeness {completeness_score:.2f}, "
            "for {scores_describe}.".format_map(row.graph),
        )
    if row.remarks:
        yield "Remarks", " ".join(row.remarks)


def _scope(claim: Description | None) -> Iterator[Section]:
    if claim:
        stated = [*claim.scope.items(), *claim.parts.items()]
        entries: list[tuple[str, Text]] = [(key.replace("_", " "), text) for key, text in stated]
        entries.append(("claim digest", Code(claim.digest)))
        yield Section("Scope", [Facts(entries)], is_detail=True)


def _how_to_replay(subject: Subject) -> Section:
    review = subject.review
    folder = shlex.quote(f"./{subject.path}")
    check = f"circuit-review --check {folder}"
    if review.strict:
        check += " --strict"
    if review.min_level:
        check += f" --min-level {shlex.quote(review.min_level)}"
    digest = Code(review.bundle_digest or "")
    blocks: list[Block] = [
        Paragraph(
            [
                "With the bundle's folder and circuit-review, check it again. It must print the digest ",
                digest,
            ]
        ),
        Commands([check]),
    ]
    if any(row.has_table for row in review.rows):
        remark = "This measures them again. Where the prompts are withheld, add "
        blocks.append(Paragraph([f"{_NOT_REPLAYED} {remark}", Code("--pairs FILE"), "."]))
        blocks.append(Commands([f"circuit-review experiment replay {folder}"]))
    else:
        blocks.append(Paragraph("It has no table of measurements to replay on a model."))
    return Section("How to replay", blocks)
