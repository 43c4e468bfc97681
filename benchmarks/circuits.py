"""Reading, comparing and drawing circuit files. No model is loaded."""

from functools import partial

import circuit_review

from . import inputs
from .measure import COMMAND, JSON_LOAD, Cost, ask_peer, in_process, show, show_growth, side_by_side
from .screens import show_first_frame, show_keys
from .terminal import DOWN, Terminal

SHAPES = (
    (12, 12),
    (23, 14),
    (32, 32),
)  # layers and heads: from GPT-2 small to 8 billion parameters
_EAP_IG = """
import sys, time
sys.path.insert(0, sys.argv[1])
from eap.graph import Graph
started = time.perf_counter()
Graph.from_json(sys.argv[2])
print(time.perf_counter() - started)
"""


def run(options, scratch, chance):
    first, second = scratch / "a.json", scratch / "b.json"
    costs = []
    for shape in SHAPES:
        edges = inputs.circuit(first, chance, *shape)
        inputs.circuit(second, chance, *shape)
        ours, parsed = side_by_side(options.runs, [COMMAND, first], [*JSON_LOAD, first])
        costs.append(ours)
        title = f"overview of {edges:,} edges ({first.stat().st_size / 1e6:.0f} MB)"
        show(title, ours, parsed, "json.load")
        loading = in_process(options.runs, partial(circuit_review.load_circuit, first))
        show("  loading it in Python", loading, _peer_loading(options, first), "EAP-IG")
        show("  compare two", *side_by_side(options.runs, [COMMAND, "compare", first, second]))
        show_first_frame(options.runs, "that circuit", [first], "Overview")
        _keys(first)
    show_growth("ten times the edges", *costs[1:])


def _peer_loading(options, circuit):
    if not options.eap_ig:
        return None
    script = [options.peer_python, "-c", _EAP_IG, options.eap_ig / "src", circuit]
    return Cost(ask_peer(*script))


def _keys(circuit):
    with Terminal(COMMAND, circuit) as terminal:
        terminal.wait_for("Overview")
        for key, tab in (("2", "node"), ("3", "edges")):
            show_keys(f"  opening {tab}", terminal, key, count=1)
            show_keys(f"  cursor key, {tab}", terminal, DOWN, count=10)
