"""Valid inputs of any size, from a seeded generator. The tests use them too."""

import hashlib
import json
import math
import shutil
import sysconfig
from itertools import cycle, pairwise
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document, indent=1))


def bundle(folder, chance, rows=6, layers=0, toy=None, source_bytes=0):
    """The toy bundle, grown. `layers` gives each row that many full layers of four nodes."""
    shutil.copytree(FIXTURES / "bundles/toy", folder)
    names = [f"row-{number:05}" for number in range(rows)]

    def grow(document):
        patterns = zip(names, cycle(document["attribution_replays"]))
        document["attribution_replays"] = [
            _row(row, name, layers, chance) for name, row in patterns
        ]
        if toy:
            document["toy_transformer_runtime"] = toy_spec(chance, *toy)

    edit(folder / "attribution_replays.json", grow)
    edit(
        folder / "attribution_protocol.json",
        lambda protocol: protocol.update(selected_pattern_ids=names),
    )
    edit(
        folder / "source_module_manifest.json",
        lambda manifest: _add_sources(manifest, folder, source_bytes, chance),
    )
    return folder


def _row(row, name, layers, chance):
    ends = [(edge["source"], edge["target"]) for edge in row["graph_edges"]]
    nodes = row["graph_nodes"]
    if layers:
        grid = [
            row["sparse_feature_ids"],
            *([f"n{depth}.{n}" for n in range(4)] for depth in range(layers)),
            ["error"],
        ]
        ends = [
            (source, target)
            for before, after in pairwise(grid)
            for source in before
            for target in after
        ]
        nodes = [
            {"node_id": node, "node_kind": "sparse_feature"} for layer in grid for node in layer
        ]
        nodes[-1]["node_kind"] = "public_error_node"
    edges = [
        {"source": source, "target": target, "weight": round(chance.uniform(0.1, 1), 4)}
        for source, target in ends
    ]
    return row | {"replay_id": name, "graph_nodes": nodes, "graph_edges": edges}


def toy_spec(chance, tokens, hidden, outputs):
    """One unit is given a large output weight, so that attribution and ablation agree on it."""

    def matrix(height, width, scale):
        return [[round(chance.gauss(0, scale), 6) for _ in range(width)] for _ in range(height)]

    embeddings, layer1, layer2 = (
        matrix(8, tokens, 1),
        matrix(tokens, hidden, 1 / tokens),
        matrix(hidden, outputs, 1),
    )
    context = [sum(column) / 8 for column in zip(*embeddings, strict=True)]
    winner = max(
        range(hidden),
        key=lambda unit: abs(sum(c * w[unit] for c, w in zip(context, layer1, strict=True))),
    )
    layer2[winner][0] = 100.0
    declared = {
        f"expected_top_feature_by_{by}": f"toy_hidden_feature_{winner}"
        for by in ("attribution", "ablation")
    }
    weights = {"embeddings": embeddings, "layer1": layer1, "layer2": layer2}
    return {"token_ids": list(range(8)), "target_logit_index": 0, **weights, **declared}


def _add_sources(manifest, folder, size, chance):
    """Real code, from the standard library, in files of up to 1 MB."""
    names = ("argparse", "typing", "tarfile", "difflib", "inspect", "pickle")
    code = (
        b"".join(Path(sysconfig.get_path("stdlib"), f"{name}.py").read_bytes() for name in names)
        * 4
    )
    code = code.decode().encode("ascii", "ignore")
    for number in range(math.ceil(size / 10**6)):
        start = chance.randrange(len(code) - 10**6)
        data = code[start : start + min(10**6, size - number * 10**6)] + b"\ndef analyse(): pass\n"
        (folder / f"source_modules/part{number}.py").write_bytes(data)
        digests = dict.fromkeys(
            ("source_sha256", "target_sha256"), hashlib.sha256(data).hexdigest()
        )
        place = {"module_id": f"part{number}", "target_ref": f"source_modules/part{number}.py"}
        manifest["modules"].append(
            manifest["modules"][0] | digests | place | {"required_anchors": ["def analyse"]}
        )


def graph(path, chance, nodes=5000, links=500_000, layers=26, positions=12):
    """As circuit-tracer writes it: indented, and with each target's links together."""

    def node(name, kind, layer, at):
        return {
            "node_id": name,
            "feature_type": kind,
            "layer": str(layer),
            "ctx_idx": at,
            "feature": 0,
            "clerp": "",
        }

    found = [
        node(f"E_{chance.randrange(10**5)}_{at}", "embedding", "E", at) for at in range(positions)
    ]
    for number in range(nodes - positions - 3):
        layer, at = number * layers // nodes, chance.randrange(positions)
        kind = "mlp reconstruction error" if number % 16 == 0 else "cross layer transcoder"
        found.append(node(f"{layer}_{number}_{at}", kind, layer, at))
    found += [
        node(f"{layers}_{n}_{positions - 1}", "logit", layers, positions - 1) | {"token_prob": 0.3}
        for n in range(3)
    ]
    targets = [
        n for n, each in enumerate(found) if n >= positions and "error" not in each["feature_type"]
    ]
    ids, left = [each["node_id"] for each in found], links
    with open(path, "w") as file:
        file.write(
            json.dumps({"metadata": {}, "qParams": {}, "nodes": found}, indent=2)[:-2]
            + ',\n  "links": ['
        )
        for done, target in enumerate(targets):
            earlier = min(target, nodes - 3)
            for source in sorted(
                chance.sample(range(earlier), min(earlier, left // (len(targets) - done)))
            ):
                ends = f'"source": "{ids[source]}",\n      "target": "{ids[target]}"'
                file.write(
                    f'{"," * (left < links)}\n    {{\n      {ends},\n      "weight": {chance.gauss(0, 1)}\n    }}'
                )
                left -= 1
        file.write("\n  ]\n}\n")
    return path


def circuit(path, chance, layers, heads, share=0.02):
    """As EAP-IG writes it, with a score for every edge. The strongest `share` of them are chosen.

    As in real circuits, the strong edges gather on the blocks, the two ends and a few heads.
    """
    weights, scores = {"input": 30.0}, {}

    def read(targets, weight):
        for target in targets:
            for source, own in weights.items():
                scores[f"{source}->{target}"] = chance.uniform(-1, 1) * own * weight

    for layer in range(layers):
        drawn = {f"a{layer}.h{head}": chance.lognormvariate(0, 1) for head in range(heads)}
        for head, weight in drawn.items():
            read([f"{head}<{part}>" for part in "qkv"], weight)
        weights |= drawn
        weight = 10 * chance.lognormvariate(0, 1)
        read([f"m{layer}"], weight)
        weights[f"m{layer}"] = weight
    read(["logits"], 30.0)
    least = sorted(map(abs, scores.values()))[-int(share * len(scores))]
    document = {
        "cfg": {"n_layers": layers, "n_heads": heads, "parallel_attn_mlp": False, "d_model": 64},
        "nodes": {name: {"in_graph": True} for name in (*weights, "logits")},
        "edges": {
            edge: {"score": score, "in_graph": abs(score) >= least}
            for edge, score in scores.items()
        },
    }
    path.write_text(json.dumps(document))
    return len(scores)


def table_rows(chance, pairs, restoration=0.8):
    """Evidence that earns every stamp that a table can."""
    shares = {"denoise": restoration, "route_blocked": 0.05, "route_only": 0.7, "all_blocked": 0.04}
    shares |= {
        "noise": 0.3,
        "ablate_mean": 0.35,
        "ablate_zero": 0.3,
        "rival_denoise": 0.1,
        "joint_denoise": 0.9,
    }
    shares |= {f"dose_{dose}": restoration * dose for dose in (0.25, 0.5, 0.75)}
    for number in range(pairs):
        corrupt, gap = chance.gauss(-1, 0.5), chance.gauss(4, 0.8)
        labels = {
            "pair_id": f"p{number}",
            "split": ("discovery", "holdout")[number % 2],
            "template": f"t{number // 2 % 4}",
        }
        runs = {run: corrupt + gap * share + chance.gauss(0, 0.2) for run, share in shares.items()}
        runs |= {"clean": corrupt + gap, "corrupt": corrupt, "readback": chance.gauss(0.6, 0.1)}
        yield labels | {run: round(value, 5) for run, value in runs.items()}


def claims_file(folder, chance, claims, pairs=72):
    """Route claims, each with a table of its own."""
    folder.mkdir(exist_ok=True)
    lines = ["[scope]"]
    lines += [f'{key} = "made up"' for key in ("model", "revision", "behaviour", "metric", "grain")]
    for number in range(claims):
        write_table(folder / f"{number}.csv", table_rows(chance, pairs))
        lines += ["[[claim]]", f'id = "claim-{number}"', f'evidence = "{number}.csv"']
        lines += [
            f'wording = "Made-up claim {number}."',
            'candidate = ["1.2"]',
            'receivers = ["logits"]',
        ]
    (folder / "claims.toml").write_text("\n".join(lines) + "\n")
    return folder / "claims.toml"


def write_table(path, rows):
    rows = list(rows)
    path.write_text(
        "".join(
            ",".join(map(str, row)) + "\n" for row in (rows[0], *(each.values() for each in rows))
        )
    )
    return path
