"""Scoring and packing graphs, grading tables, and the small commands around them."""

import os
import shutil
from functools import partial

import circuit_review

from . import inputs
from .gpt2 import write_pairs
from .measure import COMMAND, JSON_LOAD, Cost, in_process, once, show, show_growth, side_by_side

# Feeds a file to Neuronpedia's web worker as its page would.
_NEURONPEDIA = """
const [worker, file] = process.argv.slice(1), graph = JSON.parse(require("fs").readFileSync(file));
globalThis.self = {postMessage: (answer) => process.exit(answer.replacementScore > 0 ? 0 : 1)};
require(worker);
self.onmessage({data: {requestId: 1, graph, pinnedIds: []}});
"""


def run(options, scratch, chance):
    costs = {}
    for nodes, links in ((560, 6400), (5000, 500_000), (50_000, 5_000_000)):
        path = inputs.graph(scratch / f"{links}.json", chance, nodes, links)
        title = f"score {links:,} links ({path.stat().st_size / 1e6:.0f} MB)"
        score = [COMMAND, "score", path]
        costs[links], parsed = side_by_side(options.runs, score, [*JSON_LOAD, path])
        show(title, costs[links], parsed, "json.load")
        if options.neuronpedia and nodes <= 5000:
            peer = [
                "node",
                "--max-old-space-size=8192",
                "-e",
                _NEURONPEDIA,
                options.neuronpedia.resolve(),
                path,
            ]
            show(title, *side_by_side(options.runs, [COMMAND, "score", path], peer), "Neuronpedia")
    show_growth("  ten times the links", costs[500_000], costs[5_000_000])

    (scratch / "deltas.txt").write_text("generated\n")
    for links in (6400, 500_000):
        claim = f'[[claim]]\nid = "c"\ngraph = "{links}.json"\ninhibition = "deltas.txt"\ninjection = "deltas.txt"\n'
        (scratch / "claims.toml").write_text(claim)
        show(
            f"pack {links:,} links",
            once([COMMAND, "pack", scratch / "claims.toml", "--out", scratch / "packed"]),
        )
        show("  check it", *side_by_side(1, [COMMAND, "--check", scratch / "packed", "--no-cache"]))
    _prompt_files(options, scratch, chance)
    show("init", once([COMMAND, "init", scratch / "new.toml"]))
    show("explain", *side_by_side(options.runs, [COMMAND, "explain", "GRAPH_PATH_REQUIRED"]))

    for pairs in (100, 10_000, 100_000):
        rows = (row | {"split": "holdout"} for row in inputs.table_rows(chance, pairs))
        path = inputs.write_table(scratch / "table.csv", rows)
        (costs[pairs],) = side_by_side(options.runs, [COMMAND, "passport", path])
        show(f"passport of {pairs:,} held-out pairs", costs[pairs])
        show("  from Python", in_process(options.runs, partial(circuit_review.grade, path)))
    show_growth("  ten times the pairs", costs[10_000], costs[100_000])

    _reports(options, scratch, chance)


def _prompt_files(options, scratch, chance):
    """`freeze` reads and digests the prompts, and loads no model."""
    claims = shutil.copytree(inputs.FIXTURES / "ioi", scratch / "ioi") / "claims.toml"
    costs = []
    for pairs in (100, 10_000, 100_000):
        write_pairs(claims.with_name("pairs.jsonl"), chance, pairs, ["discovery", "holdout"])
        costs += side_by_side(options.runs, [COMMAND, "freeze", claims])
        show(f"freeze, with {pairs:,} pairs of prompts", costs[-1])
    show_growth("  ten times the pairs", *costs[1:])


def _reports(options, scratch, chance):
    bundle = scratch / "hundred"
    once([COMMAND, "pack", inputs.claims_file(scratch / "claims", chance, 100), "--out", bundle])
    check = [COMMAND, "--check", bundle, "--no-cache"]
    for name in ("report.html", "report.md"):
        report = [COMMAND, "report", bundle, "--out", scratch / name]
        show(f"{name} of 100 claims", *side_by_side(options.runs, report, check), "--check")
        before = os.times()
        once(report)
        after = os.times()
        user = after.children_user - before.children_user
        show("  its CPU time", Cost(user + after.children_system - before.children_system))
