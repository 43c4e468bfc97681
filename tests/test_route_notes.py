"""What a run says of a route: idle members and receivers, and controls that repeat."""

import pytest

from circuit_review import ReviewError, measure

from . import planted
from .models import RUN, word_tokenizer, write_experiment


def notes_of(candidate, mechanism=None, **keys):
    claim = {"candidate": candidate, "receivers": ["2.2<v>"], **keys}
    model = (mechanism or planted.one_route()).model.eval()
    found = measure(claim, planted.cued_pairs(20), model, tokenizer=word_tokenizer())
    return " ".join(found.passport.notes)


@pytest.mark.parametrize("direction", ["denoise", "noise"])
def test_idle_members_of_a_candidate_are_named(direction):
    notes = notes_of(["0.1", "0.2", "1.0", "mlp.1"], direction=direction)
    assert "It is padded: the candidate does as well without 0.2, or 1.0, or mlp.1." in notes


@pytest.mark.parametrize("candidate", [["0.1"], ["0.2", "1.0"]], ids=["exact", "all idle"])
def test_a_candidate_with_no_member_to_spare_or_no_effect_is_not_padded(candidate):
    assert "padded" not in notes_of(candidate)


def test_members_that_each_add_a_part_are_not_padding():
    model = planted.one_route()
    model.fetch("1.0", planted.FIRST, 0.2)
    assert "padded" not in notes_of(["0.1", "1.0"], model)


@pytest.mark.parametrize("direction", ["denoise", "noise"])
def test_idle_receivers_are_named(direction):
    receivers = ["1.3<q>", "2.2<v>", "2.2<k>", "mlp.3", "logits"]
    notes = notes_of(["0.1"], receivers=receivers, direction=direction)
    assert "the route does as well without the receiver 1.3, or mlp.3, or logits." in notes


def test_receivers_that_each_carry_a_part_are_not_padding():
    model = planted.one_route()
    model.head("3.0", planted.PLACE, planted.FIRST, planted.ANSWER, 0.2)
    assert "padded" not in notes_of(["0.1"], model, receivers=["2.2<v>", "3.0<v>"])


def test_controls_that_must_repeat_are_counted():
    assert "only 3 other candidates" in notes_of(["0.1"])
    assert "controls repeat" not in notes_of(["0.1", "1.0", "3.0"])


def test_a_candidate_that_leaves_no_control_says_so():
    blocks = ["0.1", "mlp.0", "mlp.1", "mlp.2"]
    assert "no control could be drawn" in notes_of(blocks)


def test_a_padded_claim_is_packed_and_replayed(cli, tmp_path):
    planted.one_route().save(tmp_path / "tiny")
    claim = {"id": "c", "candidate": ["0.1", "0.2"], "receivers": ["2.2<v>", "3.1<v>"]}
    write_experiment(tmp_path, "tiny", [claim], planted.cued_pairs(20))
    assert cli(*RUN).status == 0
    assert cli("passport", "out").out.count("It is padded") == 2
    assert cli("experiment", "replay", "out", "--sample", 5).status == 0


def test_an_unusable_pair_whose_id_is_its_prompt_is_named_by_its_place():
    pairs = [pair | {"pair_id": pair["clean"]} for pair in planted.cued_pairs(4)]
    pairs[2]["corrupt"] += " w3"
    model = planted.one_route().model.eval()
    with pytest.raises(ReviewError, match="pair#3: its prompts differ") as refusal:
        measure({"candidate": ["0.1"]}, pairs, model, tokenizer=word_tokenizer())
    assert pairs[2]["clean"] not in str(refusal.value)
