"""A bundle's sign-offs, and what has changed since a stale one."""

from circuit_review.core.privacy import scrub
from circuit_review.core.review import Review, counted
from circuit_review.core.signoff.history import TRUSTED, Signoff, changes_since, headlines
from circuit_review.core.signoff.record import APPROVE

from .lines import BAD, GOOD, QUIET, STRONG, WARN, Line, facts, safe, wrap

_MOST_LISTED = 30


def signoff_lines(signoffs: list[Signoff], review: Review, knows_signers: bool, width: int) -> list[Line]:
    if not signoffs:
        return wrap("Nobody has signed this bundle. Press s to approve or reject it.", width)
    lines: list[Line] = []
    for signoff, headline in zip(signoffs[:_MOST_LISTED], headlines(signoffs), strict=False):
        said = signoff.predicate
        colour = BAD if not said or said.decision != APPROVE else GOOD if signoff.state == "current" else WARN
        lines += wrap(headline, width, f"{STRONG} {colour}")
        if not said:
            continue
        details = []
        if not signoff.current:
            files, rows = changes_since(said, review)
            details += [(f"  {change}", path) for path, change in list(files.items())[:_MOST_LISTED]]
            details += [("", f"and {len(files) - _MOST_LISTED} more files")] * (len(files) > _MOST_LISTED)
            details += [("  row", f"{name}: {move}") for name, move in list(rows.items())[:_MOST_LISTED]]
            details += [("  rows", f"{counted(len(rows), 'verdict')} moved" if rows else "no verdict moved")]
        details += [("  note", safe(text)) for text in said.note.splitlines()[:_MOST_LISTED]]
        details += [("  row note", f"{safe(row.replay_id)}: {safe(row.note)}") for row in said.rows if row.note]
        details += [("  time", scrub(said.time[:19]).replace("T", " ") + " UTC, by the signer's word")]
        details += [("  key", signoff.key or "none"), ("  replay", safe(said.model_replay))]
        lines += facts(details, width, 11)
    if not knows_signers and any(each.key and each.trust != TRUSTED for each in signoffs):
        lines += wrap("Every key is untrusted until you name the trusted ones with --allowed-signers.", width, QUIET)
    return lines
