"""`circuit-review diff`"""

from circuit_review.core import limits
from circuit_review.core.jsonio import dump
from circuit_review.core.library.comparing import BundleDiff, diff_bundles
from circuit_review.core.privacy import scrub
from circuit_review.core.report import document as doc
from circuit_review.core.report.markdown import markdown
from circuit_review.core.review.diff import ClaimChange
from circuit_review.core.review.result import Checked
from circuit_review.core.wording import counted

from ..arguments import Arguments, Parser
from ..changes import claim_change_lines, file_change_lines
from ..output import say, write


def parser() -> Parser:
    parser = Parser("diff", "circuit-review diff old-bundle my-bundle --format markdown")
    parser.add_argument("old", metavar="OLD", help="the earlier bundle's folder")
    parser.add_argument("new", metavar="NEW", help="the later bundle's folder")
    parser.add_format("text", "markdown", "json")
    return parser


def run(arguments: Arguments) -> int:
    diff = diff_bundles(arguments.old, arguments.new)
    if arguments.format == "json":
        write(dump(diff.to_json(), 4))
    elif arguments.format == "markdown":
        write(_summary(diff))
    else:
        _say_diff(diff)
    return 0


def _say_diff(diff: BundleDiff) -> None:
    say(f"old  {diff.old.path}  {_verdict(diff.old)}")
    say(f"new  {diff.new.path}  {_verdict(diff.new)}")
    say(f"Claims: {diff.summary}")
    for change in diff.claims:
        for line in claim_change_lines(change):
            say(f"  {line}")
    say("Files:" if diff.files else "Files: all are the same")
    for line in file_change_lines(diff.files):
        say(f"  {line}")


def _verdict(side: Checked) -> str:
    return f"{side.review.status}, {side.review.level_text}"


def _summary(diff: BundleDiff) -> str:
    """As Markdown, with as many of the changed claims as fit in the summary of a job."""
    count = len(diff.claims)
    while True:
        text = markdown(_document(diff, count))
        size = len(text.encode())
        if size <= limits.JOB_SUMMARY_BYTES or not count:
            return text
        count = int(0.95 * count * limits.JOB_SUMMARY_BYTES / size)


def _document(diff: BundleDiff, claims_shown: int) -> doc.Document:
    facts: list[tuple[str, doc.Text]] = [
        (name, [doc.Code(scrub(side.path)), ": ", doc.Mark(_verdict(side), side.review.tone)])
        for name, side in (("old", diff.old), ("new", diff.new))
    ]
    files = file_change_lines(diff.files)
    left_out = len(diff.claims) - claims_shown
    remarks = []
    if left_out:
        remarks.append(
            doc.Paragraph(
                f"To fit a job summary, this leaves out the changes to {counted(left_out, 'claim')}."
                " The JSON format gives them all."
            )
        )
    return doc.Document(
        "What changed",
        [
            doc.Facts([*facts, ("claims", diff.summary)]),
            *remarks,
            *map(_section, diff.claims[:claims_shown]),
            doc.Section("Files", [doc.Bullets(files or ["All are the same."])]),
        ],
    )


def _section(change: ClaimChange) -> doc.Section:
    rows = [(field.label, field.old or "", field.new or "") for field in change.fields]
    title: doc.Text = [doc.Code(change.id), f" {change.kind}"]
    return doc.Section(title, [doc.Table(("field", "old", "new"), rows)])
