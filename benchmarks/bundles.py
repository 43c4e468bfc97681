"""Checking, signing and verifying bundles, beside the reference."""

import json
import shutil
import subprocess
import sys

from circuit_review.core import api

from . import inputs
from .measure import COMMAND, Cost, in_process, once, show, show_growth, side_by_side

ORGAN = "mechanistic_interpretability_circuit_attribution_replay"
SHAPES = {  # each with the same at ten times its size
    "6 rows, 3 MB of sources": (
        {"source_bytes": 3 * 10**6},
        {"rows": 60, "source_bytes": 30 * 10**6},
    ),
    "5,000 rows": ({"rows": 5000}, {"rows": 50_000}),
    "6 rows of 7 full layers": ({"layers": 7}, {"layers": 70}),
    "toy model of 64 x 512 x 64": ({"toy": (64, 512, 64)}, {"toy": (64, 5120, 64)}),
    "100 MB of sources": ({"source_bytes": 10**8}, {"source_bytes": 10**9}),
}


def run(options, scratch, chance):
    root = scratch / "microcosm-substrate"  # the name by which the reference finds a bundle's root
    root.mkdir()
    if options.reference:
        (root / "core").symlink_to(options.reference.resolve() / "core")

    def ours(*paths):
        return [COMMAND, "--check", *paths, "--no-cache", "--out", scratch / "receipts"]

    def theirs(folder):
        return (
            [_reference(options.reference, folder, scratch / "theirs")] if options.reference else []
        )

    for number, (title, (shape, tenfold)) in enumerate(SHAPES.items()):
        folder = inputs.bundle(root / f"shape{number}", chance, **shape)
        peer = theirs(folder)
        cached = [COMMAND, "--check", folder, "--out", scratch / "receipts"]
        fresh, reused, *peers = side_by_side(options.runs, ours(folder), cached, *peer)
        show(title, fresh, *peers)
        show("  from the cache", reused, *peers)
        show(
            "  Python API",
            in_process(
                options.runs, lambda folder=folder: api.run_attribution_bundle(folder, cache=False)
            ),
        )
        large = inputs.bundle(root / "large", chance, **tenfold)
        show_growth("  ten times the size", fresh, *side_by_side(3, ours(large)))
        shutil.rmtree(large)

    many = [inputs.bundle(root / f"many/{number}", chance) for number in range(200)]
    calls = [call for folder in many for call in theirs(folder)]
    peers = [Cost(sum(once(call).seconds for call in calls))] if calls else []
    show("200 small bundles", *side_by_side(options.runs, ours(root / "many")), *peers)
    for form in ("json", "sarif", "junit", "github", "markdown"):
        show(
            f"  as {form}",
            *side_by_side(1, [COMMAND, "--check", root / "many", "--no-cache", "--format", form]),
        )

    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", scratch / "key"], check=True
    )
    (scratch / "signers").write_text("reviewer " + (scratch / "key.pub").read_text())
    for title, folder in (("6 rows", many[0]), ("5,000 rows", root / "shape1")):
        decision = ["--decision", "approve", "--reviewer", "reviewer", "--key", scratch / "key"]
        show(f"sign, {title}", once([COMMAND, "sign", folder, *decision]))
        show(
            f"verify, {title}",
            *side_by_side(1, [COMMAND, "verify", folder, "--allowed-signers", scratch / "signers"]),
        )


def _reference(checkout, folder, out):
    """Its command, once the bundle has the refs that it asks for. It exits 0 only for a pass, and never reuses one."""
    example = next((checkout / "examples" / ORGAN).glob("*/attribution_protocol.json"))
    refs = json.loads(example.read_text())["target_refs"]
    inputs.edit(
        folder / "attribution_protocol.json", lambda protocol: protocol.update(target_refs=refs)
    )

    def from_root(manifest):
        for module in manifest["modules"]:
            module["target_ref"] = (
                f"{str(folder).partition('microcosm-substrate/')[2]}/{module['target_ref']}"
            )
            module["source_ref"] = "absent"

    inputs.edit(folder / "source_module_manifest.json", from_root)
    module = [sys.executable, "-m", f"microcosm_core.organs.{ORGAN}", "run-attribution-bundle"]
    return [
        "env",
        f"PYTHONPATH={checkout.resolve() / 'src'}",
        *module,
        "--input",
        folder,
        "--out",
        out,
    ]
