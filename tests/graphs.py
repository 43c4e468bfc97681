"""Small attribution graphs for tests."""

import json
import random

from circuit_review.core.evidence.graphs.reader import read_graph

FEATURE, ERROR = "cross layer transcoder", "mlp reconstruction error"


def node(name, kind, layer, **more):
    return {"node_id": name, "feature_type": kind, "layer": layer, "ctx_idx": 0, **more}


def links(*triples):
    return [
        {"source": source, "target": target, "weight": weight} for source, target, weight in triples
    ]


def parsed(document):
    return read_graph(json.dumps(document).encode(), "g.json")


def random_graph(seed):
    chance = random.Random(seed)
    kinds = (
        ["embedding"] * 2
        + [chance.choice([FEATURE, FEATURE, "lorsa", ERROR]) for _ in range(12)]
        + ["logit"] * 2
    )
    nodes = [
        node(f"{n}_{n + 100}_0", kind, n, token_prob=chance.uniform(0.1, 0.5))
        for n, kind in enumerate(kinds)
    ]
    ids = [each["node_id"] for each in nodes]
    ends = [
        (s, t)
        for t in range(2, 16)
        for s in range(min(t, 14))
        if kinds[t] != ERROR and (s == 0 or chance.random() < 0.4)
    ]
    graph = {
        "nodes": nodes,
        "links": links(*((ids[s], ids[t], chance.gauss(0, 2)) for s, t in ends)),
    }
    chance.shuffle(graph["links"])
    return graph | {"qParams": {"pinnedIds": chance.sample(ids, 6)}}


def seasons():
    """In circuit-tracer's form. 1_5_0 and 2_7_0 raise " spring", and 2_9_0 holds it back but raises " summer"."""
    return {
        "metadata": {
            "scan": "mntss/gemma-scope-transcoders",
            "schema_version": 1,
            "prompt": "After winter comes",
            "prompt_tokens": ["After winter comes"],
        },
        "qParams": {"pinnedIds": [], "supernodes": [], "linkType": "both"},
        "nodes": [
            node("E_11_0", "embedding", "E", feature=0),
            node("0_0_0", ERROR, "0", feature=-1),
            node("1_5_0", FEATURE, "1", feature=26, jsNodeId="1_5-0"),
            node("2_7_0", FEATURE, "2", feature=52, clerp="seasons"),
            node("2_9_0", FEATURE, "2", feature=75),
            node(
                "3_41_0",
                "logit",
                "3",
                feature=41,
                token_prob=0.2,
                clerp='Output " summer" (p=0.200)',
            ),
            node(
                "3_40_0",
                "logit",
                "3",
                feature=40,
                token_prob=0.7,
                clerp='Output " spring" (p=0.700)',
            ),
        ],
        "links": links(
            ("E_11_0", "1_5_0", 3),
            ("0_0_0", "1_5_0", 1),
            ("1_5_0", "2_7_0", 2),
            ("E_11_0", "2_9_0", 4),
            ("2_7_0", "3_40_0", 3),
            ("2_9_0", "3_40_0", -6),
            ("E_11_0", "3_40_0", 1),
            ("2_9_0", "3_41_0", 1),
        ),
    }
