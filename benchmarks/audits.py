"""GPT-2 small: circuits beside EAP-IG and auto-circuit, and a whole audit."""

import json
import os
from pathlib import Path

import numpy as np

from .gpt2 import MODEL, ask_peer, floor, loaded, timed, write_pairs
from .measure import COMMAND, Cost, in_process, once, show, show_growth, side_by_side

# The peers are more than twice as fast when glibc keeps freed memory, as our commands have it do.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**32)}
_TITLES = {"one": "one circuit", "curve": "the curve of ten sizes", "shuffles": "19 shuffles"}


def run(options, scratch, chance):
    if not options.circuit:
        print("  skipped: it needs --circuit")
        return
    pairs = write_pairs(scratch / "pairs.jsonl", chance, 32, ["holdout"])
    _beside_peers(options, scratch, pairs)

    costs = []
    for count in (100, 1000):
        write_pairs(pairs, chance, count, ["holdout"])
        audit = [COMMAND, "audit", options.circuit, "--model", MODEL, "--pairs", pairs]
        costs.append(once([*audit, "--out", scratch / str(count)], statuses=(0, 1)))
    show("the whole audit, 100 pairs", costs[0])
    show_growth("  ten times the pairs", *costs)
    bundle = scratch / "1000"
    show(
        "check of that bundle",
        *side_by_side(options.runs, [COMMAND, "--check", "--no-cache", bundle]),
    )

    import circuit_review

    show(
        "  from Python", in_process(options.runs, lambda: circuit_review.check(bundle, cache=False))
    )


def _beside_peers(options, scratch, pairs):
    from circuit_review import load_circuit
    from circuit_review.core.claims.metrics import Metric
    from circuit_review.core.models.runner import measure_jobs
    from circuit_review.core.models.runs import CLEAN_RUN, EdgeRun, Job
    from circuit_review.core.protocols.circuit.variants import curve_circuits, shuffles

    architecture, tokens = loaded(pairs, prepend_bos=True)
    circuit, shape = load_circuit(str(options.circuit)), architecture.shape
    shuffled = shuffles(circuit, shape)
    files = [_write_edges(scratch / f"{n}.json", each.edges) for n, each in enumerate(shuffled)]
    *smaller, _ = curve_circuits(circuit, shape).values()
    runs = {
        "one": [EdgeRun(circuit.live_edges)],
        "curve": [*map(EdgeRun, smaller), CLEAN_RUN],
        "shuffles": [EdgeRun(each.live_edges) for each in shuffled],
    }
    peers = {"eap_ig": options.eap_ig, "auto_circuit": options.auto_circuit}
    for name, title in _TITLES.items():
        jobs = {n: Job(each, Metric.LOGIT_DIFFERENCE) for n, each in enumerate(runs[name])}

        def job(jobs=jobs):
            return measure_jobs(architecture, jobs, tokens, lambda _: None)

        ours, values = timed(options.runs, job)
        show(f"{title}, 32 pairs, model loaded", ours)
        show("  its arithmetic floor", floor(job))
        for peer, checkout in peers.items():
            if not checkout:
                continue
            script = Path(__file__).with_name(f"peer_{peer}.py")
            arguments = [
                checkout,
                options.circuit,
                pairs,
                name,
                *(files if name == "shuffles" else ()),
            ]
            report = ask_peer(
                options.peer_python, script, *arguments, environment=os.environ | _ALLOCATOR
            )
            means = [each.mean() for each in values.values()]
            apart = np.abs(np.subtract(means, report["logit_differences"])).max()
            show(f"  agrees to {apart:.0e}", ours, Cost(report["seconds"]), report["peer"])


def _write_edges(path, edges):
    """As much of EAP-IG's JSON as the peers' scripts read."""

    def name(end):
        if end.kind.name == "HEAD":
            return f"a{end.layer}.h{end.head}" + (f"<{end.input}>" if end.input else "")
        return {"MLP": f"m{end.layer}", "EMBEDDING": "input", "LOGITS": "logits"}[end.kind.name]

    chosen = {f"{name(source)}->{name(target)}": {"in_graph": True} for source, target in edges}
    path.write_text(json.dumps({"edges": chosen}))
    return path
