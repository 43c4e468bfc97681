"""A round of review under a policy: pack, reject, reply, revise, compare and verify."""

import subprocess
from functools import partial

import circuit_review

from . import inputs
from .measure import COMMAND, in_process, once, show, show_growth, side_by_side
from .screens import show_first_frame


def run(options, scratch, chance):
    key = scratch / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (scratch / "signers").write_text("reviewer " + (scratch / "key.pub").read_text())
    (scratch / "policy.toml").write_text('allowed_signers = "signers"\n')
    diffs = [_round(options.runs, scratch, chance, claims) for claims in (10, 100)]
    show_growth("diff of ten times the claims", *diffs)


def _round(runs, scratch, chance, count):
    claims = inputs.claims_file(scratch / f"claims-{count}", chance, count)
    old, new = scratch / f"old-{count}", scratch / f"new-{count}"
    policy = ["--policy", scratch / "policy.toml"]
    signing = [*policy, "--key", scratch / "key"]

    show(f"pack {count} claims", once([COMMAND, "pack", claims, "--out", old]))
    show("  from Python", in_process(1, partial(circuit_review.pack, claims, new)))
    show("  check", *side_by_side(runs, [COMMAND, "--check", new, "--no-cache"]))
    show("  from Python", in_process(runs, partial(circuit_review.check, new, cache=False)))
    show_first_frame(runs, "that bundle", [new], "doubt")
    show(
        "  reject", once([COMMAND, "sign", new, "--decision", "reject", "--note", "why", *signing])
    )

    inputs.claims_file(claims.parent, chance, count)  # every table changes
    circuit_review.pack(claims, new)
    show("  reply", once([COMMAND, "reply", new, "--note", "measured again", *signing]))
    (diff,) = side_by_side(runs, [COMMAND, "diff", old, new])
    show("  diff", diff)
    show_first_frame(runs, "the re-review", [new, *signing], "Changes")
    show("  approve", once([COMMAND, "sign", new, "--decision", "approve", *signing]))
    show("  verify", *side_by_side(runs, [COMMAND, "verify", new, *policy]))
    return diff
