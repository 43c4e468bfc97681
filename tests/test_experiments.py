"""What `experiment run` measures is what plain hooks measure."""

import json

import pytest

from circuit_review.core.claims.metrics import Metric

from .families import use_small_batches
from .models import FAMILIES, ROUTE, RUN, evidence_rows, make_pairs, save_model, write_experiment
from .plain_hooks import PlainHooks, site_of

LABELS = ("pair_id", "split", "template", "patch_direction")
WIDER_CLAIMS = {
    "named": {
        "candidate": ["0.1@S", "0.2@S+1", "mlp.1@end"],
        "receivers": ["2.1<k>@S", "2.2<v>@S+1", "3.0<q>@end", "mlp.2@end"],
        "rival": ["0.0@S"],
    },
    "logits": {"candidate": ["1.2", "mlp.1", "2.0"], "receivers": ["logits"]},
    "both": {"candidate": ["0.1@all", "2.3"], "receivers": ["logits", "1.0<v>@all", "mlp.3"]},
    "stream": {"candidate": ["resid.1@S"], "receivers": ["1.1<v>@S", "3.0<k>@S"]},
    "everywhere": {"candidate": ["resid.2"], "receivers": ["3.1<v>"], "position": "all"},
    "between": {"candidate": ["0.1", "2.2"], "receivers": ["1.3<q>", "3.0<q>"]},
}


def named_pairs():
    """Each split has prompts that share a length, a template, and both."""
    pairs = make_pairs((6, 6, 6, 6, 7, 7, 6, 6, 6, 6, 5, 5))
    return [pair | {"positions": {"S": 2 + number % 3 // 2}} for number, pair in enumerate(pairs)]


@pytest.fixture
def compare(cli, tmp_path, monkeypatch):
    """Runs the claims in several batches, and holds some pairs' rows to plain hooks."""
    use_small_batches(monkeypatch)

    def run(family, claims, pairs, bos=False, metric="logit difference"):
        folder = save_model(family, tmp_path / "tiny")
        scope = f'prepend_bos = {json.dumps(bos)}\nmetric = "{metric}"'
        write_experiment(tmp_path, "tiny", claims, pairs, scope=scope)
        done = cli(*RUN)
        assert done.status in (0, 1), done.err
        plain = PlainHooks(folder, bos, metric)
        for claim in claims:
            rows = evidence_rows(tmp_path / "out", claim["id"])
            for pair, row in list(zip(pairs, rows, strict=True))[1:3]:
                split = [each for each in pairs if each["split"] == pair["split"]]
                found = {
                    column: float(cell)
                    for column, cell in row.items()
                    if column not in LABELS and not column.startswith("control")
                }
                assert found == pytest.approx(plain.columns(pair, split, claim), abs=2e-4), claim
        return plain

    return run


@pytest.mark.parametrize(
    ("position", "bos"), [(-1, False), (3, True), (1, False), ("changed", False), ("all", True)]
)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_run_agrees_with_plain_hooks(compare, family, position, bos):
    claims = [ROUTE | {"id": part, "receiver_input": part, "position": position} for part in "qkv"]
    blocks = {"candidate": ["mlp.0", "1.3"], "receivers": ["mlp.2", "3.3"], "rival": ["mlp.1"]}
    claims.append(claims[2] | blocks | {"id": "mlp"})
    compare(family, claims, named_pairs(), bos)


@pytest.mark.parametrize(("direction", "bos"), [("denoise", False), ("noise", True)])
@pytest.mark.parametrize("family", FAMILIES)
def test_named_positions_the_logits_and_the_stream_agree(compare, family, direction, bos):
    claims = [
        {"id": name, "rival": ["1.0"], "direction": direction} | claim
        for name, claim in WIDER_CLAIMS.items()
    ]
    compare(family, claims, named_pairs(), bos)


@pytest.mark.parametrize("metric", [each.value for each in Metric])
def test_each_metric_agrees_on_answer_sets_of_several_sizes(compare, metric):
    pairs = make_pairs()
    for number, pair in enumerate(pairs):
        del pair["answer"], pair["distractor"]
        pair["answers"] = ["w1", "w5", "w9"][: 1 + number % 3]
        pair["distractors"] = ["w2", "w7"][: 1 + number % 2]
    compare("gpt2", [ROUTE], pairs, metric=metric)


@pytest.mark.parametrize("direction", ["denoise", "noise"])
@pytest.mark.parametrize(("effect", "sign"), [("promotes", 1), ("suppresses", -1)])
def test_the_controls_are_the_layers_other_heads_and_the_strongest_stands_in(
    cli, tmp_path, direction, effect, sign
):
    claim = {"id": "c", "candidate": ["1.2"], "receivers": ["logits"]}
    claim |= {"direction": direction, "effect": effect}
    plain = PlainHooks(save_model("gpt2", tmp_path / "tiny"))
    write_experiment(tmp_path, "tiny", [claim])
    cli(*RUN)
    held_out, rows = make_pairs()[1::2], evidence_rows(tmp_path / "out")[1::2]

    def total(column):
        return sum(float(row[column]) for row in rows)

    others = []
    for head in ("1.0", "1.1", "1.3"):
        sites = [site_of(head, claim)]
        others.append(
            sum(plain.score(pair, plain.patched(pair, sites, direction)) for pair in held_out)
        )
    controls = {round(total(f"control_{number}"), 5) for number in range(1, 20)}
    assert sorted(controls) == pytest.approx(sorted(others), abs=1e-3)
    start, end = ("clean", "corrupt") if direction == "noise" else ("corrupt", "clean")
    strongest = max(others, key=lambda each: sign * each / (total(end) - total(start)))
    assert total("rival_denoise") == pytest.approx(strongest, abs=1e-3)
