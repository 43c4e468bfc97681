"""Prompts as people really write them: measured as meant, or refused with the cause."""

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from .models import FAMILIES, ROUTE, RUN, evidence_rows, make_pairs, save_model, write_experiment
from .support import everything_in

SWEEP = ("experiment", "sweep", "claims.toml", "--format", "json")
SPACED = ["▁The", "▁two", "▁one", "▁old", "▁dog", "▁cat", "▁is", "▁s", "▁Ann", "▁Tom"]
PIECES = ["<unk>", "<s>", *SPACED, "▁", "s", "Ann", "Tom", ","]
PAIR = {"clean": "The two dog", "corrupt": "The one dog", "answer": " is", "distractor": " cat"}


@pytest.fixture
def experiment(tmp_path):
    """Writes an experiment on a model with a SentencePiece vocabulary, which favours ` Ann` and `s`."""
    pieces = Tokenizer(models.Unigram([(piece, -1.0) for piece in PIECES], 0))
    pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces, bos_token="<s>", unk_token="<unk>"
    )
    tokenizer.save_pretrained(tmp_path / "tiny")
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(FAMILIES["gpt2"]).eval()
    model.requires_grad_(False)
    favoured = [PIECES.index("▁Ann"), PIECES.index("s")]
    model.transformer.ln_f.bias += 8 * model.lm_head.weight[favoured].sum(0)
    model.save_pretrained(tmp_path / "tiny")

    def write(pairs, claim=ROUTE, **options):
        write_experiment(tmp_path, "tiny", [claim], pairs, **options)
        return model

    return write


def logit_difference(model, prompt, answer, distractor):
    logits = model(torch.tensor([[PIECES.index(piece) for piece in prompt.split()]])).logits[0, -1]
    return pytest.approx(
        float(logits[PIECES.index(answer)] - logits[PIECES.index(distractor)]), abs=1e-4
    )


def test_an_answer_is_the_token_that_follows_in_context(cli, experiment):
    model = experiment([PAIR | {"answer": "s"}])
    assert cli(*SWEEP).json["clean"] == logit_difference(model, "▁The ▁two ▁dog", "s", "▁cat")


def test_a_trailing_space_is_refused_by_name(cli, experiment):
    experiment([PAIR | {"clean": "The two dog ", "corrupt": "The one dog "}])
    done = cli(*SWEEP)
    assert done.status == 2 and "ends in a space" in done.err


def test_an_answer_that_lacks_its_space_is_caught(cli, experiment):
    experiment([PAIR | {"answer": "Ann", "distractor": "Tom"}])
    done = cli(*SWEEP)
    assert done.status == 2 and "the spaced token far more weight" in done.err


def test_a_beginning_of_text_token_in_the_text_is_not_doubled(cli, experiment):
    pair = PAIR | {"clean": "<s>The two dog", "corrupt": "<s>The one dog"}
    model = experiment([pair, PAIR], scope="prepend_bos = true")
    expected = logit_difference(model, "<s> ▁The ▁two ▁dog", "▁is", "▁cat")
    assert cli(*SWEEP).json["clean"] == expected


def test_all_unusable_pairs_are_named_at_once_and_can_be_excluded(cli, experiment, tmp_path):
    changes = {"a": {}, "b": {"clean": "The two old dog"}, "c": {"corrupt": "The two dog"}}
    changes["d"] = {"clean": "The old dog"}
    pairs = [PAIR | change | {"pair_id": name} for name, change in changes.items()]
    experiment(pairs)
    for command in (SWEEP, RUN):
        refusal = cli(*command).err
        assert "b: its prompts differ in token length" in refusal
        assert "c: its two prompts are the same" in refusal
    assert cli(*SWEEP, "--exclude-unusable").json["pairs"] == 2
    cli(*RUN, "--exclude-unusable")
    assert [row["pair_id"] for row in evidence_rows(tmp_path / "out")] == ["a", "d"]
    assert "2 pairs could not be used" in cli("passport", "out").out
    assert cli("experiment", "replay", "out").status == 0

    experiment(pairs, scope=refusal[refusal.index("exclusions = ") :])
    assert cli(*SWEEP).json["pairs"] == 2


def test_the_splits_may_share_a_corrupt_prompt(cli, experiment):
    experiment([PAIR | {"split": "train"}, PAIR | {"split": "test", "clean": "The old dog"}])
    assert cli(*SWEEP).json["pairs"] == 1


def ids_of(text):
    return [PIECES.index("▁" + word) for word in text.split()]


EXCHANGED = {"clean": PAIR["corrupt"], "corrupt": PAIR["clean"]}
AS_IDS = {side: ids_of(PAIR[side]) for side in ("clean", "corrupt")}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"distractor": " Tom"}, "pair 2 has the prompts of pair 1 with other answers"),
        (EXCHANGED | {"split": "holdout"}, "pair 1 is the same, with clean and corrupt exchanged"),
        (AS_IDS | {"split": "holdout"}, "pair 1 has the same tokens"),
    ],
)
def test_a_pair_in_disguise_is_refused_until_it_is_excluded(cli, experiment, change, cause):
    pairs = [PAIR | {"split": "discovery"}, PAIR | {"split": "discovery"} | change]
    experiment(pairs)
    done = cli(*RUN)
    assert done.status == 2 and "pairs.jsonl:2" in done.err and cause in done.err
    experiment(pairs, scope='exclusions = ["line-2"]')
    assert cli(*RUN).status != 2


def test_one_split_may_hold_a_pair_twice_and_both_ways_round(cli, experiment, tmp_path):
    experiment([PAIR, PAIR, PAIR | EXCHANGED])
    cli(*RUN)
    assert len(evidence_rows(tmp_path / "out")) == 3


def test_a_position_named_by_its_text_can_be_seen_and_is_the_same_as_its_index(
    cli, experiment, tmp_path
):
    pair = PAIR | {"clean": "The dog, two dogs is", "corrupt": "The dog, one dogs is"}
    claim = ROUTE | {"position": "noun"}
    tables = []
    for place in ("dogs", 5):
        experiment([pair | {"positions": {"noun": place}}], claim, scope="prepend_bos = true")
        (shown,) = cli("experiment", "tokens", "claims.toml", "--format", "json").json["pairs"]
        assert shown["positions"]["noun"] == [6] and shown["tokens"][6] == "s"
        cli(*RUN)
        tables.append(evidence_rows(tmp_path / "out"))
    assert tables[0] == tables[1]


@pytest.mark.parametrize(("position", "is_said"), [(-2, True), (-1, False), ("changed", False)])
def test_an_index_that_picks_unlike_tokens_is_remarked_on(cli, experiment, position, is_said):
    other = {"clean": "The two, dog", "corrupt": "The one, dog", "template": "comma"}
    experiment([PAIR | {"template": "plain"}, PAIR | other], ROUTE | {"position": position})
    remark = "different templates: a token that the corruption changes; punctuation"
    assert (remark in " ".join(cli(*SWEEP, "--position", position).json["notes"])) == is_said
    cli(*RUN)
    notes = cli("passport", "out", "--row", "c", "--format", "json").json["notes"]
    assert (remark in " ".join(notes)) == is_said


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"corrupt": None}, "no `corrupt` prompt"),
        ({"answer": None}, "no `answer`"),
        ({"distractor": None}, "no `distractor`"),
        ({"distractor": " is"}, "answer and distractor are the same token"),
        ({"answer": "x"}, "answer is not in the model's vocabulary"),
        ({"answer": 40}, "a token that the model does not have"),
        ({"clean": [2] * 33, "corrupt": [3] * 33}, "longer than the model's 32 positions"),
        ({"positions": {"S": "cat"}}, "is not in its clean prompt"),
        ({"positions": {"S": "dog#2"}}, "is not in its clean prompt"),
        ({"clean": "dog two dog", "positions": {"S": "dog"}}, "occurs 2 times; add #1 or #2"),
        ({"clean": [2, 3, 6], "positions": {"S": "dog"}}, "the prompt is given as token ids"),
    ],
)
def test_a_pair_that_cannot_be_used_is_named_with_the_cause(cli, experiment, change, cause):
    bad = {key: value for key, value in (PAIR | change).items() if value is not None}
    experiment([PAIR | {"pair_id": "good"}, bad | {"pair_id": "bad"}])
    done = cli(*RUN)
    assert done.status == 2 and cause in done.err and "bad: " in done.err


@pytest.mark.parametrize(("index", "is_refused"), [(0, True), (2, False)])
def test_a_file_cannot_move_the_end_of_a_prompt(cli, experiment, index, is_refused):
    pair = PAIR | {"clean": "dog two dog", "corrupt": "dog one dog", "positions": {"end": index}}
    experiment([pair], ROUTE | {"position": "end"})
    assert ("`end` is not its last token" in cli(*RUN).err) is is_refused


def test_a_second_occurrence_can_be_named(cli, experiment):
    pair = PAIR | {"clean": "dog two dog", "corrupt": "dog one dog"}
    experiment([pair | {"positions": {"first": "dog#1", "second": "dog#2"}}])
    (shown,) = cli("experiment", "tokens", "claims.toml", "--format", "json").json["pairs"]
    assert (shown["positions"]["first"], shown["positions"]["second"]) == ([0], [2])


def test_excluding_leaves_some_pair_and_spares_a_frozen_claim(cli, experiment, tmp_path):
    bad = PAIR | {"clean": "The two old dog"}
    experiment([bad])
    for command in (RUN, SWEEP):
        assert "no pair can be used" in cli(*command, "--exclude-unusable").err
    experiment([PAIR | {"pair_id": "a"}], ROUTE | {"exclusions": ["a"]})
    assert "excludes every pair" in cli(*RUN).err
    assert "no discovery pair" in cli(*SWEEP).err
    experiment([PAIR, bad], scope='metric = "logit difference"')
    with (tmp_path / "claims.toml").open("a") as file:
        file.write(cli("freeze", "claims.toml").out)
    assert "is frozen, so no more pairs can be left out" in cli(*RUN, "--exclude-unusable").err


def test_a_label_cannot_pass_for_a_run_or_for_the_claims_direction(cli, experiment, tmp_path):
    experiment([PAIR | {"patch_direction": "noise", "knockout": "yes", "topic": "pets"}])
    cli(*RUN)
    (row,) = evidence_rows(tmp_path / "out")
    assert row["topic"] == "pets" and row.keys().isdisjoint({"patch_direction", "knockout"})


def test_the_advice_to_exclude_a_private_pair_does_not_publish_its_id(cli, tmp_path):
    save_model("gpt2", tmp_path / "tiny")
    pairs = [pair | {"pair_id": f"quokka-{n}"} for n, pair in enumerate(make_pairs())]
    pairs[3]["corrupt"] += " w1"
    write_experiment(tmp_path, "tiny", [ROUTE], pairs, public=False)
    advice = cli(*RUN).err.partition("[scope]: ")[2]
    assert advice.strip() == 'exclusions = ["pair#4"]'
    write_experiment(tmp_path, "tiny", [ROUTE], pairs, public=False, scope=advice)
    assert cli(*RUN).status in (0, 1) and "quokka" not in everything_in(tmp_path / "out")
