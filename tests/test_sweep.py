"""`experiment sweep`, against plain hooks."""

import pytest

from . import planted
from .models import FAMILIES, RUN, make_pairs, save_model, write_experiment
from .plain_hooks import PlainHooks, Site

SWEEP = ("experiment", "sweep", "claims.toml")


def mean_score(plain, pairs, sites, direction):
    return sum(plain.score(each, plain.patched(each, sites, direction)) for each in pairs) / len(
        pairs
    )


def effect_of(plain, pairs, node, position, direction):
    start = mean_score(plain, pairs, [], direction)
    end = mean_score(plain, pairs, [], "noise" if direction == "denoise" else "denoise")
    patched = mean_score(plain, pairs, [Site(node, "out", position)], direction)
    return (patched - start) / (end - start)


@pytest.mark.parametrize("position", [-1, "changed"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_heads_agree_with_plain_hooks_on_the_discovery_split(cli, tmp_path, family, position):
    pairs = make_pairs()
    pairs[1]["clean"] += " w3"  # a holdout pair that could not even be run
    plain = PlainHooks(save_model(family, tmp_path / "tiny"))
    write_experiment(tmp_path, "tiny", [], pairs)
    found = cli(*SWEEP, "--format", "json", "--position", position).json
    assert len(found["mean_metric"]) == 4
    for layer, means in enumerate(found["mean_metric"]):
        sites = [Site(f"{layer}.{head}", "out", position) for head in range(4)]
        expected = [mean_score(plain, pairs[::2], [site], "denoise") for site in sites]
        assert means == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("direction", ["denoise", "noise"])
@pytest.mark.parametrize(
    ("family", "options", "positions"),
    [
        ("gpt2", (), ["first", "changed", "S", "end"]),
        ("gpt_neox", (), ["first", "changed", "S", "end"]),
        ("llama", ("--every-position",), [-5, -4, -3, -2, -1]),
    ],
)
def test_blocks_and_the_stream_agree_with_plain_hooks(
    cli, tmp_path, family, options, positions, direction
):
    pairs = [pair | {"positions": {"first": 0, "S": 3}} for pair in make_pairs()]
    plain = PlainHooks(save_model(family, tmp_path / "tiny"))
    write_experiment(tmp_path, "tiny", [], pairs)
    found = cli(*SWEEP, "--format", "json", "--direction", direction, *options).json
    assert found["positions"] == positions
    for key, kind in (("blocks", "mlp"), ("residual", "resid")):
        for layer in range(4):
            node = f"{kind}.{layer}"
            expected = [effect_of(plain, pairs[::2], node, at, direction) for at in positions]
            assert found[key][layer] == pytest.approx(expected, abs=2e-3), node


@pytest.mark.parametrize("direction", ["denoise", "noise"])
def test_the_strongest_come_first_and_the_proposed_claim_can_be_run(cli, tmp_path, direction):
    save_model("gpt2", tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [])
    found = cli(*SWEEP, "--format", "json", "--direction", direction).json
    effects = sorted(each for row in found["restoration"] + found["blocks"] for each in row)
    promoting = [each["restoration"] for each in found["candidates"]]
    suppressing = [each["restoration"] for each in found["suppressors"]]
    assert len(promoting) > 2 and promoting == effects[::-1][: len(promoting)]
    assert len(suppressing) > 2 and suppressing == effects[: len(suppressing)]
    assert min(promoting) > 0 > max(suppressing)
    names = (each["component"] for each in found["candidates"])
    strongest = next(name for name in names if not name.startswith("mlp.0"))
    assert f'candidate = ["{strongest}"' in found["claim"]
    assert found["claim"].splitlines()[3] in cli(*SWEEP, "--direction", direction).out

    with (tmp_path / "claims.toml").open("a") as file:
        file.write(found["claim"])
    assert cli(*RUN).status in (0, 1)
    passport = cli("passport", "out", "--row", "from-the-sweep", "--format", "json").json
    assert passport["effect"] == passport["figures"][direction]["value"]


def test_excluded_pairs_are_not_swept(cli, tmp_path):
    plain = PlainHooks(save_model("gpt2", tmp_path / "tiny"))
    write_experiment(tmp_path, "tiny", [], scope='exclusions = ["p0"]')
    found = cli(*SWEEP, "--format", "json").json
    assert found["pairs"] == 2
    assert found["clean"] == pytest.approx(mean_score(plain, make_pairs()[2::2], [], "noise"), 1e-3)


def test_an_invalid_contrast_nominates_nothing(cli, tmp_path):
    save_model("gpt2", tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [], scope='metric = "probability"')
    found = cli(*SWEEP, "--format", "json").json
    assert 0 < abs(found["clean"] - found["corrupt"]) < 0.25
    assert (found["candidates"], found["suppressors"], found["claim"]) == ([], [], "")
    assert "invalid contrast" in cli(*SWEEP).out


@pytest.mark.parametrize("layer", [0, 1])
def test_the_first_block_at_a_changed_token_is_said_to_show_little(cli, tmp_path, layer):
    model = planted.Planted()
    model.either(layer, planted.CUE, planted.FIRST)
    model.head("2.2", planted.IS_CUE, planted.FIRST, planted.ANSWER)
    model.save(tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [], planted.cued_pairs(4))
    found = cli(*SWEEP, "--format", "json").json
    assert f"mlp.{layer}@changed" in [each["component"] for each in found["candidates"]]
    assert ("putting the token itself back" in " ".join(found["notes"])) is (layer == 0)
    assert "mlp.0" not in found["claim"] and found["claim"]


def test_the_first_block_is_proposed_where_nothing_else_does_much(cli, tmp_path):
    model = planted.Planted()
    model.either(0, planted.CUE, planted.FIRST)
    for layer in (1, 2):
        for head in range(4):
            model.head(f"{layer}.{head}", planted.IS_CUE, planted.FIRST, planted.ANSWER, 0.125)
    model.save(tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [], planted.cued_pairs(4))
    assert '["mlp.0@changed"]' in cli(*SWEEP, "--format", "json").json["claim"]
