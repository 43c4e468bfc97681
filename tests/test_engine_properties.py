"""Random circuits, routes and sweeps on every family, held to a slow edge-by-edge pass."""

import json
import random
from functools import cache

import pytest
import torch

import circuit_review

from .edge_by_edge import HEAD_NAMES, NODES, EdgeByEdge, live
from .families import LAYERS, SETTINGS, random_pairs, saved, tiny, tokenizer, use_small_batches

POSITIONS = ("all", "end", "subject", "subject+1", "changed", "2")
METRICS = ("logit difference", "KL divergence", "log probability")

every_family = pytest.mark.parametrize("family", SETTINGS)


@pytest.fixture(autouse=True)
def several_batches_and_few_controls(monkeypatch):
    use_small_batches(monkeypatch)
    monkeypatch.setattr("circuit_review.core.protocols.thresholds.CONTROLS", 2)


@cache
def setting_of(family):
    """Both implementations, some prompts, and each node's output on both sides of each pair."""
    network, pairs = tiny(family), random_pairs(family)
    slow = EdgeByEdge(network)
    sides = [{side: slow.run(pair[side])[1] for side in ("clean", "corrupt")} for pair in pairs]
    return network, slow, pairs, sides


class Case:
    """Some prompts and a metric, on both implementations."""

    def __init__(self, family, seed, metric=None):
        self.network, self.slow, self.pairs, self.sides = setting_of(family)
        self.chance = random.Random(f"{family} {seed}")
        self.metric = metric or self.chance.choice(METRICS)

    def measured(self, claim):
        measured = circuit_review.measure(
            claim, self.pairs, self.network, tokenizer=tokenizer(), metric=self.metric
        )
        return {each.column: values for each, values in measured.measurements.values.items()}

    def value(self, row, logits):
        pair = self.pairs[row]
        if self.metric == "KL divergence":
            clean = self.slow.own_logits(pair["clean"]).log_softmax(0)
            return float(clean.exp() @ (clean - logits.log_softmax(0)))
        if self.metric == "log probability":
            return float(logits.softmax(0)[pair["answers"]].sum().log())
        return float(logits[pair["answers"]].mean() - logits[pair["distractor"]])

    def check(self, claim, expected_runs):
        """`expected_runs` gives, for a row, the logits behind some columns."""
        columns = self.measured(claim)
        for row in self.chance.sample(range(len(self.pairs)), 3):
            runs = expected_runs(row)
            runs |= {side: self.slow.own_logits(self.pairs[row][side]) for side in self.sides[row]}
            expected = {name: self.value(row, logits) for name, logits in runs.items()}
            assert {name: columns[name][row] for name in runs} == pytest.approx(expected, abs=3e-4)

    def mean(self, row):
        def group(pair):
            return pair["template"], len(pair["clean"])

        alike = [
            sides["corrupt"]
            for pair, sides in zip(self.pairs, self.sides, strict=True)
            if group(pair) == group(self.pairs[row])
        ]
        return {name: sum(each[name] for each in alike) / len(alike) for name in alike[0]}

    def mask(self, row, components, name):
        """[token, 1]: where these (name, position) components name this node or input."""
        pair = self.pairs[row]
        picked = {
            "all": slice(None),
            "end": -1,
            "subject": pair["positions"]["subject"],
            "subject+1": pair["positions"]["subject"] + 1,
            "changed": torch.tensor(pair["clean"]) != torch.tensor(pair["corrupt"]),
            "2": 2,
        }
        mask = torch.zeros(len(pair["clean"]), 1, dtype=torch.bool)
        for named, position in components:
            if named == name:
                mask[picked[position]] = True
        return mask

    def taking(self, row, components, outputs):
        return lambda name, own: torch.where(self.mask(row, components, name), outputs[name], own)


def spelt(components):
    return [f"{name}@{position}" for name, position in components]


def edge_claim(folder, edges):
    rows = "".join(f"{source},{target}\n" for source, target in edges)
    (folder / "circuit.csv").write_text("source,target\n" + rows)
    return {"circuit": str(folder / "circuit.csv")}


@every_family
@pytest.mark.parametrize("density", [0.12, 0.35, 0.85])
def test_a_random_circuit_of_edges(family, density, tmp_path):
    case = Case(family, density)
    edges = []
    while len(live(edges)) < 5:
        edges = [edge for edge in case.slow.edges() if case.chance.random() < density]
    circuit = live(edges)

    def runs(row):
        def keeping(kept, baseline):
            def carried(source, target, own):
                return own if (source, target) in kept else baseline[source]

            return case.slow.run(case.pairs[row]["clean"], edge=carried)[0]

        corrupt, mean = case.sides[row]["corrupt"], case.mean(row)
        return {
            "circuit": keeping(circuit, corrupt),
            "circuit_mean": keeping(circuit, mean),
            "empty": case.slow.own_logits(case.pairs[row]["corrupt"]),
            "empty_mean": keeping(set(), mean),
            "knockout": keeping(set(case.slow.edges()) - circuit, corrupt),
        }

    case.check(edge_claim(tmp_path, edges), runs)


@every_family
def test_the_full_circuit_is_the_clean_run_and_the_empty_one_the_corrupt_run(family, tmp_path):
    case = Case(family, "full", "logit difference")
    columns = case.measured(edge_claim(tmp_path, case.slow.edges()))
    assert abs(columns["clean"] - columns["corrupt"]).max() > 0.1
    for name in ("circuit", "circuit_mean"):
        assert columns[name] == pytest.approx(columns["clean"], abs=3e-4)
    for name in ("empty", "knockout"):
        assert columns[name] == pytest.approx(columns["corrupt"], abs=3e-4)


@every_family
@pytest.mark.parametrize("baseline", ["resample", "mean"])
@pytest.mark.parametrize("keep_mlps", [False, True])
def test_a_random_circuit_of_components(family, baseline, keep_mlps):
    case = Case(family, (baseline, keep_mlps))
    nodes = [node for node in NODES if not (keep_mlps and node[0] == "m")]
    components = case.chance.sample([(node, at) for node in nodes for at in POSITIONS], 12)
    first, second = components[:5], components[5:]
    always = [("input", "all"), *((node, "all") for node in NODES if node not in nodes)]

    def runs(row):
        def keeping(kept, outputs):
            def written(name, own):
                return torch.where(case.mask(row, kept + always, name), own, outputs[name])

            return case.slow.run(case.pairs[row]["clean"], written)[0]

        corrupt, mean = case.sides[row]["corrupt"], case.mean(row)
        without = case.taking(row, components, corrupt)
        return {
            "circuit": keeping(components, corrupt),
            "circuit_mean": keeping(components, mean),
            "empty": keeping([], corrupt),
            "empty_mean": keeping([], mean),
            "circuit_without_1": keeping(second, mean if baseline == "mean" else corrupt),
            "knockout": case.slow.run(case.pairs[row]["clean"], without)[0],
        }

    groups = {"first": spelt(first), "second": spelt(second)}
    case.check({"groups": groups, "keep_mlps": keep_mlps, "baseline": baseline}, runs)


@every_family
@pytest.mark.parametrize("direction", ["denoise", "noise"])
@pytest.mark.parametrize("reaches_logits", [False, True])
def test_a_random_route(family, direction, reaches_logits):
    case = Case(family, (direction, reaches_logits))
    chance = case.chance
    # Two heads of one layer, since a norm after the heads joins their direct effects.
    candidate = [(head, chance.choice(("all", "end"))) for head in chance.sample(HEAD_NAMES[1], 2)]
    candidate += [(node, chance.choice(POSITIONS)) for node in (chance.choice(HEAD_NAMES[0]), "m0")]
    inputs = [f"{chance.choice(HEAD_NAMES[2])}<{part}>" for part in "qkv"] + ["m2"]
    receivers = [(name, chance.choice(POSITIONS)) for name in inputs]
    start, other = ("clean", "corrupt") if direction == "noise" else ("corrupt", "clean")

    def runs(row):
        sides, tokens = case.sides[row], case.pairs[row][start]

        def rerouted(to_receivers, to_logits):
            def carried(source, target, own):
                if target == "logits" and reaches_logits:
                    return case.taking(row, candidate, to_logits)(source, own)
                return torch.where(case.mask(row, receivers, target), to_receivers[source], own)

            return carried

        patch = case.taking(row, candidate, sides[other])
        logits, patched = case.slow.run(tokens, patch)
        zeroed = case.taking(row, candidate, dict.fromkeys(sides[start], 0.0))
        return {
            direction: logits,
            "ablate_zero": case.slow.run(case.pairs[row]["clean"], zeroed)[0],
            "route_blocked": case.slow.run(tokens, patch, rerouted(sides[start], sides[start]))[0],
            "route_only": case.slow.run(tokens, edge=rerouted(patched, sides[other]))[0],
        }

    named = spelt(receivers) + (["logits"] if reaches_logits else [])
    case.check({"candidate": spelt(candidate), "receivers": named, "direction": direction}, runs)


@every_family
def test_a_sweep(family, cli, tmp_path):
    case = Case(family, "sweep", "logit difference")
    pairs = case.pairs[:3]
    (tmp_path / "pairs.json").write_text(json.dumps(pairs))
    saved(case.network, tmp_path / "tiny")
    (tmp_path / "claims.toml").write_text('[scope]\nmodel = "tiny"\npairs = "pairs.json"\n')
    found = cli("experiment", "sweep", "claims.toml", "--format", "json").json

    def restored(nodes, position, unseen_by=()):
        def value(row):
            patch = case.taking(row, [(n, position) for n in nodes], case.sides[row]["clean"])

            def carried(source, target, own):
                return own if target.partition("<")[0] in unseen_by else patch(source, own)

            return case.value(row, case.slow.run(pairs[row]["corrupt"], edge=carried)[0])

        return pytest.approx(sum(map(value, range(len(pairs)))) / len(pairs), abs=1e-3)

    def metric_of(share):
        return found["corrupt"] + share * (found["clean"] - found["corrupt"])

    for layer in range(LAYERS):
        head = case.chance.randrange(len(HEAD_NAMES[layer]))
        assert found["mean_metric"][layer][head] == restored([HEAD_NAMES[layer][head]], "end")
        earlier = case.slow.sources(f"a{layer}.h0<q>")
        place, at = case.chance.choice(list(enumerate(found["positions"])))
        assert metric_of(found["blocks"][layer][place]) == restored([f"m{layer}"], at)
        assert metric_of(found["residual"][layer][place]) == restored(earlier, at, earlier)
