"""On models with a known mechanism, `experiment run` grants the true claim and no false one."""

import pytest

from . import planted
from .families import use_small_batches
from .models import RUN, write_experiment
from .route_tables import CONTRIBUTOR, PATTERN, SLICE, STABLE
from .support import edit

SCOPE = 'behaviour = "b"\ngrain = "g"\nmetric = "logit difference"\nholdout = true'
EARLY = [f"{layer}.{head}" for layer in (0, 1) for head in range(4)]
LATE = [f"{layer}.{head}<v>" for layer in (2, 3) for head in range(4)]
CLAIMS = {  # the candidate, the receivers, the level, and a test that a false claim fails
    planted.one_route: [
        (["0.1"], ["2.2<v>"], SLICE, None),
        (["2.2"], ["logits"], SLICE, None),
        (["0.1"], ["2.2<q>"], CONTRIBUTOR, "receivers blocked"),
        (["0.1"], ["2.1<v>"], CONTRIBUTOR, "route alone"),
        (["0.1"], ["logits"], CONTRIBUTOR, "receivers blocked"),
        (["2.2"], ["3.1<v>@0", "logits"], CONTRIBUTOR, "readback"),
        (["0.1@2"], ["2.2<v>@2"], PATTERN, "denoising or noising"),
        (EARLY, ["2.2<v>"], CONTRIBUTOR, "size of the candidate"),
        (["0.1"], LATE, CONTRIBUTOR, "number of receivers"),
        (["resid.1"], ["2.2<v>"], CONTRIBUTOR, "the candidate"),
    ],
    planted.two_redundant_routes: [
        (["0.1", "0.3"], ["2.2<v>", "2.3<v>"], SLICE, None),
        (["2.2", "2.3"], ["mlp.3"], SLICE, None),
        (["0.1", "0.3"], ["2.2<v>"], CONTRIBUTOR, "receivers blocked"),
        (["0.1"], ["2.3<v>"], CONTRIBUTOR, "route alone"),
    ],
    planted.dormant_path: [
        (["0.1"], ["2.2<v>"], SLICE, None),
        (["1.0"], ["3.0<v>"], CONTRIBUTOR, "route in natural use"),
        (["1.0"], ["3.0<v>", "logits"], CONTRIBUTOR, "route in natural use"),
        (["3.0"], ["logits"], PATTERN, "denoising or noising"),
    ],
    planted.unread_answer: [
        (["0.1"], ["2.2<v>"], SLICE, None),
        (["0.2"], ["2.2<v>"], PATTERN, "denoising or noising"),
        (["0.2"], ["logits"], PATTERN, "denoising or noising"),
    ],
}


def passports(cli):
    done = cli(*RUN)
    assert done.status in (0, 1), done.err
    return [row["passport"] for row in cli("passport", "out", "--format", "json").json["rows"]]


def failed(passport):
    tests = (test for of_stamp in passport["tests"].values() for test in of_stamp)
    return {test["name"] for test in tests if test["status"] == "failed"}


@pytest.mark.parametrize("build", CLAIMS)
def test_the_true_claim_is_a_slice_and_every_false_one_less(cli, tmp_path, build):
    build().save(tmp_path / "tiny")
    claims = [
        {"id": f"c{number}", "candidate": candidate, "receivers": receivers}
        for number, (candidate, receivers, *_) in enumerate(CLAIMS[build])
    ]
    write_experiment(tmp_path, "tiny", claims, planted.cued_pairs(), scope=SCOPE)
    for (*claim, level, test), passport in zip(CLAIMS[build], passports(cli), strict=True):
        assert passport["level"] == level, (claim, failed(passport))
        assert test is None or test in failed(passport), (claim, failed(passport))


@pytest.mark.parametrize(
    "claim",
    [
        {"candidate": ["0.1"], "receivers": ["2.2<v>"]},
        {"candidate": ["0.1"], "receivers": ["2.2<v>"], "direction": "noise"},
        {"circuit": "circuit.csv"},
    ],
    ids=["denoising", "noising", "circuit"],
)
def test_the_true_claim_is_stable_once_it_is_frozen_before_the_run(cli, tmp_path, claim):
    planted.one_route().save(tmp_path / "tiny")
    (tmp_path / "circuit.csv").write_text(planted.ONE_ROUTE_EDGES)
    write_experiment(tmp_path, "tiny", [{"id": "c"} | claim], planted.cued_pairs(), scope=SCOPE)
    (before,) = passports(cli)
    assert (before["level"], before["freezing"]) == (SLICE, "unchanged since packing")
    with (tmp_path / "claims.toml").open("a") as file:
        file.write(cli("freeze", "claims.toml").out)
    (after,) = passports(cli)
    assert (after["level"], after["freezing"]) == (STABLE, "frozen before the run"), failed(after)


def test_a_dormant_path_is_denied_even_where_its_readback_passes(cli, tmp_path):
    """A trace of the signal reaches the receiver, beside a larger one that it ignores."""
    model = planted.dormant_path(cancelled=0.97)
    model.body.h[3].attn.c_attn.weight[planted.FIRST, 2 * planted.WIDTH + 1] = 0.2
    model.save(tmp_path / "tiny")
    claim = {"id": "c", "candidate": ["1.0"], "receivers": ["3.0<v>"]}
    write_experiment(tmp_path, "tiny", [claim], planted.cued_pairs(), scope=SCOPE)
    (passport,) = passports(cli)
    assert failed(passport) - {"least margin, low end"} == {"route in natural use"}
    assert passport["level"] == CONTRIBUTOR


def test_copies_of_two_pairs_are_two_pairs_however_they_are_batched(cli, tmp_path, monkeypatch):
    use_small_batches(monkeypatch)
    planted.one_route().save(tmp_path / "tiny")
    pairs = [pair | {"pair_id": f"p{n}"} for n, pair in enumerate(planted.cued_pairs(2) * 20)]
    claim = {"id": "c", "candidate": ["0.1"], "receivers": ["2.2<v>"]}
    write_experiment(tmp_path, "tiny", [claim], pairs, scope=SCOPE)
    (passport,) = passports(cli)
    assert passport["level"] == PATTERN
    assert "The 40 rows hold 2 distinct pairs" in " ".join(passport["notes"])


def test_a_clean_run_that_prefers_the_distractor_fails_the_contrast(cli, tmp_path):
    planted.one_route().save(tmp_path / "tiny")
    pairs = [pair | {"answer": "w2", "distractor": "w1"} for pair in planted.cued_pairs(12)]
    write_experiment(tmp_path, "tiny", [{"id": "c", "candidate": ["0.1"]}], pairs, scope=SCOPE)
    (passport,) = passports(cli)
    assert (passport["level"], passport["stamps"]["contrast"]) == (PATTERN, "failed")
    assert "prefers the distractor" in " ".join(cli("passport", "out").out.split())


def test_near_copies_of_one_sentence_are_not_stable(cli, tmp_path):
    planted.one_route().save(tmp_path / "tiny")
    (pair,) = planted.cued_pairs(1)
    tail = " ".join(planted.FILLERS[:4])
    starts = [
        f"{first} {second}" for first in planted.FILLERS[:6] for second in planted.FILLERS[:6]
    ]
    pairs = [
        pair
        | {side: f"{start} {pair[side]} {tail}" for side in ("clean", "corrupt")}
        | {"pair_id": f"p{number}"}
        for number, start in enumerate(starts)
    ]
    claim = {"id": "c", "candidate": ["0.1"], "receivers": ["2.2<v>"]}
    write_experiment(tmp_path, "tiny", [claim], pairs, scope=SCOPE)
    (passport,) = passports(cli)
    assert passport["level"] == SLICE and "number of unlike pairs" in failed(passport)

    stored = tmp_path / "out/circuit_claims.json"
    edit(stored, lambda document: document["claims"][0]["record"].update(unlike_pairs=10))
    replayed = cli("experiment", "replay", "out", "--sample", 2)
    assert replayed.status == 1 and "unlike pairs" in replayed.out
