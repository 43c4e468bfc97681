"""GPT-2 small: circuits beside EAP-IG and auto-circuit, and a whole audit."""

import json
from functools import cache
from pathlib import Path

import numpy as np

import circuit_review

from .gpt2 import MODEL, write_pairs
from .loaded import Loaded, floor, timed
from .measure import COMMAND, Cost, ask_peer, in_process, once, show, show_growth, side_by_side

_ONE, _CURVE, _SHUFFLES = "one circuit", "the curve of ten sizes", "19 shuffles"


def run(options, scratch, chance):
    if not options.circuit:
        print("  skipped: it needs --circuit")
        return
    pairs = write_pairs(scratch / "pairs.jsonl", chance, 32, ["holdout"])
    circuits = Circuits(options, options.circuit, pairs)
    circuits.time_ours(Loaded(MODEL, "cpu"))
    circuits.time_peers(MODEL, "cpu", scratch)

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
    show(
        "  from Python", in_process(options.runs, lambda: circuit_review.check(bundle, cache=False))
    )


class Circuits:
    """One circuit, its curve and its shuffles, on a model that is already loaded."""

    def __init__(self, options, path, pairs):
        from circuit_review.core.protocols.circuit.variants import shuffles

        self._options, self._pairs = options, pairs
        self.circuit = circuit_review.load_circuit(str(path))
        self._shuffled = shuffles(self.circuit, self.circuit.shape)
        self._ours = {}

    def time_ours(self, loaded):
        from circuit_review.core.claims.metrics import Metric
        from circuit_review.core.models.runner import measure_jobs
        from circuit_review.core.models.runs import CLEAN_RUN, EdgeRun, Job
        from circuit_review.core.protocols.circuit.variants import curve_circuits

        architecture, tokens = loaded.ready(self._pairs, prepend_bos=True)
        *smaller, _ = curve_circuits(self.circuit, architecture.shape).values()
        runs = {
            _ONE: [EdgeRun(self.circuit.live_edges)],
            _CURVE: [*map(EdgeRun, smaller), CLEAN_RUN],
            _SHUFFLES: [EdgeRun(each.live_edges) for each in self._shuffled],
        }
        for title, own in runs.items():
            jobs = {n: Job(each, Metric.LOGIT_DIFFERENCE) for n, each in enumerate(own)}

            def job(jobs=jobs):
                return measure_jobs(architecture, jobs, tokens, lambda _: None)

            self._ours[title] = timed(self._options.runs, job)
            show(f"{title}, 32 pairs, model loaded", self._ours[title].cost)
            show("  its arithmetic floor", floor(job, architecture.unembedding.device))

    def time_peers(self, model, device, scratch):
        peers = {"eap_ig": self._options.eap_ig, "auto_circuit": self._options.auto_circuit}
        if not any(peers.values()):
            return
        task = {"model": model, "device": device, "pairs": str(self._pairs), "jobs": self._named()}
        (scratch / "task.json").write_text(json.dumps(task))
        for peer, checkout in peers.items():
            if not checkout:
                continue
            script = Path(__file__).with_name(f"peer_{peer}.py")
            command = [self._options.peer_python, script, checkout, scratch / "task.json"]
            report = ask_peer(*command)
            for title, (cost, values) in self._ours.items():
                theirs = report["jobs"][title]
                means = [each.mean() for each in values.values()]
                apart = np.abs(np.subtract(means, theirs["logit_differences"])).max()
                beside = Cost(theirs["seconds"])
                show(f"{title}, agreeing to {apart:.0e}", cost, beside, report["peer"])

    def _named(self):
        """Each job's circuits in EAP-IG's names. Dead edges are left in, for the peers to handle."""
        from circuit_review.core.protocols.circuit.variants import CURVE_SHARES

        def names(edges):
            return [f"{_eap_name(source)}->{_eap_name(target)}" for source, target in edges]

        ranked = names(self.circuit.ranked_edges)
        return {
            _ONE: [names(self.circuit.edges)],
            _CURVE: [ranked[: int(round(share * len(ranked), 6))] for share in CURVE_SHARES],
            _SHUFFLES: [names(each.edges) for each in self._shuffled],
        }


@cache
def _eap_name(end):
    if end.kind.name == "HEAD":
        return f"a{end.layer}.h{end.head}" + (f"<{end.input}>" if end.input else "")
    return {"MLP": f"m{end.layer}", "EMBEDDING": "input", "LOGITS": "logits"}[end.kind.name]
