"""Changed claims and files, as lines of text."""

from circuit_review.core.privacy import redact
from circuit_review.core.review.diff import ChangeKind, ClaimChange, Section
from circuit_review.core.signoff.changes import Change
from circuit_review.core.wording import counted

_MOST_FILES = 20
_ONE_LINE = 76


def claim_change_lines(change: ClaimChange, most_figures: int | None = None) -> list[str]:
    remark = " (the sign-off did not record its wording or figures)" if change.is_partial else ""
    lines = [f"{change.id}: {change.kind}{remark}"]
    figures = [field for field in change.fields if field.section is Section.FIGURES]
    left_out = [] if most_figures is None else figures[most_figures:]
    for field in change.fields:
        if field in left_out:
            continue
        if change.kind in (ChangeKind.ADDED, ChangeKind.REMOVED):
            lines.append(f"  {field.label}: {field.new or field.old}")
        elif len(str(field)) <= _ONE_LINE:
            lines.append(f"  {field}")
        else:
            lines.append(f"  {field.label}:")
            lines += [f"      {field.old or '(none)'}", f"    → {field.new or '(none)'}"]
    if left_out:
        lines.append(f"  and {counted(len(left_out), 'more figure')}")
    return lines


def file_change_lines(changes: dict[str, Change]) -> list[str]:
    # Real edits go first, so that a converted checkout cannot push them off the list.
    paths = sorted(changes, key=lambda path: changes[path] is Change.LINE_ENDS)
    lines = [f"{changes[path]}: {redact(path)}" for path in paths[:_MOST_FILES]]
    if len(paths) > _MOST_FILES:
        lines.append(f"and {counted(len(paths) - _MOST_FILES, 'more file')}")
    converted = sum(change is Change.LINE_ENDS for change in changes.values())
    if converted:
        lines.append(
            f"In {counted(converted, 'file')} only the line ends (LF or CRLF) differ. "
            "Mark the bundle `-text` in .gitattributes, and restore the files."
        )
    return lines
