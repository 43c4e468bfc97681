"""An author's files, made from a few choices: a table, its prompts in any format, and claims."""

import csv
import io
import json
import random
from pathlib import Path

from benchmarks import inputs

SCOPE = {
    "model": "m",
    "revision": "1a2b",
    "behaviour": "b",
    "metric": "logit difference",
    "grain": "heads",
}
ROUTE = {"candidate": ["1.0"], "receivers": ["2.0"], "rival": ["1.1"]}


def rows(count=40, **options):
    return list(inputs.table_rows(random.Random(0), count, **options))


def without(records, *keys):
    return [{key: value for key, value in each.items() if key not in keys} for each in records]


def pairs_of(table):
    """A pair of prompts for each row, with the row's id and split."""
    return [
        {key: row[key] for key in ("pair_id", "split") if key in row}
        | {
            "clean": f"The zebrafish in tank {number} swims to the",
            "corrupt": f"The goldfinch in cage {number} flies to the",
            "answer": " reef",
            "distractor": " tree",
        }
        for number, row in enumerate(table)
    ]


def as_csv(records, separator=","):
    out = io.StringIO()
    writer = csv.DictWriter(out, records[0], delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue()


def as_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


PROMPT_FILES = {
    "pairs.jsonl": as_json_lines,
    "lines.json": as_json_lines,
    "lines.txt": as_json_lines,
    "array.json": lambda records: json.dumps(records, indent=1),
    "object.json": lambda records: json.dumps({"prompts": records}),
    "pairs.csv": as_csv,
    "pairs.tsv": lambda records: as_csv(records, "\t"),
}


def write_prompts(records, name="pairs.jsonl"):
    Path(name).write_text(PROMPT_FILES[name](records))
    return name


def write_table(records, name="table.csv"):
    Path(name).write_text(as_csv(records))
    return name


def as_toml(value):
    if isinstance(value, dict):
        items = (f"{json.dumps(key)} = {as_toml(item)}" for key, item in value.items())
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def write_toml(document):
    lines = (f"{json.dumps(key)} = {as_toml(value)}\n" for key, value in document.items())
    Path("claims.toml").write_text("".join(lines))
    return "claims.toml"


def write_claim(scope=(), sources=(), **keys):
    claim = {"id": "c", **keys}
    return write_toml({"sources": list(sources), "scope": dict(scope), "claim": [claim]})


def write_graph(scan="gemma-2-2b", prompt="The zebrafish in the tank swims to the"):
    """Its one pinned feature raises the top logit, " reef"."""
    kinds = {
        "E_1_0": ("embedding", "E"),
        "0_7_0": ("cross layer transcoder", "0"),
        "0_8_0": ("cross layer transcoder", "0"),
        "0_-1_0": ("mlp reconstruction error", "0"),
        "2_5_0": ("logit", "2"),
    }
    nodes = [
        {"node_id": name, "feature_type": kind, "layer": layer, "ctx_idx": 0, "feature": 5}
        for name, (kind, layer) in kinds.items()
    ]
    nodes[-1] |= {"token_prob": 0.9, "clerp": 'Output " reef" (p=0.900)'}
    weights = {
        ("E_1_0", "0_7_0"): 2,
        ("E_1_0", "0_8_0"): 1,
        ("0_7_0", "2_5_0"): 3,
        ("0_8_0", "2_5_0"): 1,
        ("0_-1_0", "2_5_0"): 0.5,
    }
    graph = {
        "metadata": {"scan": scan, "prompt": prompt},
        "qParams": {"pinnedIds": ["0_7_0"]},
        "nodes": nodes,
        "links": [
            {"source": source, "target": target, "weight": weight}
            for (source, target), weight in weights.items()
        ],
    }
    Path("graph.json").write_text(json.dumps(graph))
    return "graph.json"


def write_interventions(inhibition=None, injection=None):
    """Each is an object or a text. By default both agree with `write_graph`."""
    results = {
        "inhibition": inhibition or {"logit_change": -2},
        "injection": injection or {"logit_change": 1},
    }
    for kind, result in results.items():
        Path(f"{kind}.json").write_text(result if isinstance(result, str) else json.dumps(result))
    return {kind: f"{kind}.json" for kind in results}
