"""The one reader of prompt files, in each format and each spelling."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review import Scope
from circuit_review.core.claims.prompt_files import load_prompts

from .authors import PROMPT_FILES, as_json_lines, write_claim, write_prompts
from .support import DELETE, json_values, put_in

CLEAN, CORRUPT = 'Ann said, "hi" to\nBo, and then ', "Cy said hi to Bo, and then"
PROMPTS = {"clean": CLEAN, "corrupt": CORRUPT}


def read(records, name="pairs.jsonl", **scope):
    return load_prompts(write_prompts(records, name), Scope(**scope)).pairs


def freeze(cli, name, **scope):
    """The quickest command that reads a prompt file."""
    return cli("freeze", write_claim({"pairs": name, "metric": "m", **scope}))


@pytest.mark.parametrize("name", PROMPT_FILES)
@pytest.mark.parametrize(
    ("record", "answers", "distractors"),
    [
        (PROMPTS | {"answer": " Ann", "distractor": "7"}, (" Ann",), ("7",)),
        (PROMPTS | {"answers": [" a", " b"], "distractors": [3, 4]}, (" a", " b"), (3, 4)),
        (PROMPTS | {"answers": [" a"], "wrong_answers": [" b", " c"]}, (" a",), (" b", " c")),
        ({"clean": CLEAN, "corrupted": CORRUPT, "correct_idx": 5, "incorrect_idx": 0}, (5,), (0,)),
        (PROMPTS | {"clean_answer_idx": 5, "corrupted_answer_idx": 6}, (5,), (6,)),
        (
            {
                "clean_prefix": CLEAN,
                "patch_prefix": CORRUPT,
                "clean_answer": " is",
                "patch_answer": " are",
            },
            (" is",),
            (" are",),
        ),
        (PROMPTS | {"correct_idx": 1732}, (), ()),
        ({"Clean": CLEAN, "CORRUPT": CORRUPT, "Answer": "s"}, ("s",), ()),
    ],
    ids=["ours", "sets", "auto-circuit", "EAP-IG", "EAP-IG 2", "feature-circuits", "year", "case"],
)
def test_every_spelling_reads_in_every_format(name, record, answers, distractors):
    (pair,) = read([record], name)
    assert (pair.clean, pair.corrupt) == (CLEAN, CORRUPT)
    assert (pair.answers, pair.distractors) == (answers, distractors)


@pytest.mark.parametrize("name", PROMPT_FILES)
def test_prompts_may_be_token_ids_and_positions_indexes_or_text(name):
    record = {"clean": [0, 5, 9], "corrupt": [0, 6, 9], "positions": {"S2": 1, "IO": " Ann"}}
    (pair,) = read([record | {"position.S1": 0}], name)
    assert (pair.clean, pair.corrupt) == ((0, 5, 9), (0, 6, 9))
    assert pair.positions == {"S2": 1, "IO": " Ann", "S1": 0}


@pytest.mark.parametrize("indent", [None, 2])
def test_one_word_idxs_names_the_positions_of_every_pair(indent):
    document = {"word_idxs": {"S2": 4}, "prompts": [PROMPTS, {"clean": "other"}]}
    Path("pairs.json").write_text(json.dumps(document, indent=indent))
    assert [pair.positions for pair in load_prompts("pairs.json", Scope()).pairs] == [{"S2": 4}] * 2


def test_splits_have_other_names_and_may_share_a_corrupt_prompt():
    names = ["discovery", "train", "holdout", "test", "Validation"]
    records = [{"clean": name, "corrupt": CORRUPT, "split": name} for name in names]
    assert [pair.split for pair in read(records)] == ["discovery"] * 2 + ["holdout"] * 3
    assert {pair.split for pair in read([PROMPTS], holdout=True)} == {"holdout"}


@pytest.mark.parametrize("name", PROMPT_FILES)
def test_a_mapped_column_wins_over_a_known_spelling(name):
    record = {"Sentence": CLEAN, "corrupted": "easy", "corrupted_hard": CORRUPT, "label": 7}
    columns = {"clean": "sentence", "corrupt": "corrupted_hard", "answer_id": "label"}
    (pair,) = read([record], name, columns=columns)
    assert (pair.clean, pair.corrupt, pair.answers) == (CLEAN, CORRUPT, (7,))


@pytest.mark.parametrize("name", PROMPT_FILES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_claim_freezes_alike_whatever_editor_saved_its_prompts(cli, name, encoding):
    plain = freeze(cli, write_prompts([PROMPTS], name))
    Path(name).write_text(Path(name).read_text() + "\n\n", encoding, newline="\r\n")
    assert plain.status == 0 and freeze(cli, name) == plain


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"clean": CLEAN, "split": "test"}, "is in both splits"),
        ({"clean": "b", "split": "dev"}, "neither discovery nor holdout"),
        ({"clean": "b"}, "must both have `split`"),
        ({"corrupt": "b", "split": "test"}, "no `clean` prompt"),
        ({"clean": 7, "split": "test"}, "neither text nor a list of token ids"),
        ({"clean": "b", "split": "test", "answer": 1.5}, "`answer` must hold"),
        ({"clean": "b", "split": "test", "positions": [1]}, "`positions` must give"),
    ],
)
def test_a_fault_is_named_with_its_line_and_without_the_prompt(cli, second, cause):
    done = freeze(cli, write_prompts([PROMPTS | {"split": "train"}, second]))
    assert done.status == 2 and "pairs.jsonl:2: " in done.err and cause in done.err
    assert "Ann" not in done.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "saved.txt: is empty"),
        ('```json\n{"clean": "a", "answer": "b"}\n```', "saved.txt:1: this line is not JSON"),
        ("clean, answer\nAnn saw,  Bo\n", "saved.txt:2: has several spaces"),
    ],
)
def test_a_typed_file_that_is_ambiguous_is_refused(cli, text, cause):
    Path("saved.txt").write_text(text)
    assert cause in freeze(cli, "saved.txt").err


def test_a_space_that_starts_an_answer_is_kept():
    for text in ("clean,answer\nAnn saw, Bo\n", 'clean, answer\nAnn saw, " Bo"\n'):
        Path("typed.csv").write_text(text)
        assert load_prompts("typed.csv", Scope()).pairs[0].answers == (" Bo",)


def test_a_repeated_id_a_wrong_mapping_and_another_digest_are_refused(cli):
    name = write_prompts([{"clean": "a", "pair_id": 1}, {"clean": "b", "pair_id": 1}])
    assert "same id as pair 1" in freeze(cli, name).err
    name = write_prompts([PROMPTS])
    assert 'nothing under "hard"' in freeze(cli, name, columns={"corrupt": "hard"}).err
    assert 'is called "cleen"' in freeze(cli, name, columns={"cleen": "clean"}).err
    assert "does not match" in freeze(cli, name, prompt_digest="ab" * 32).err


@given(st.data())
def test_any_value_in_a_pair_is_read_or_refused(cli, data):
    record = PROMPTS | {"pair_id": "a", "split": "test", "answers": [1], "positions": {"S": 1}}
    key = data.draw(st.sampled_from([*record, "answer_id", "position.S", "template", "prompts"]))
    record.setdefault(key, None)
    put_in(record, [key], data.draw(json_values | st.just(DELETE)))
    Path("pairs.jsonl").write_text(as_json_lines([record]))
    done = freeze(cli, "pairs.jsonl")
    assert done.status == 0 or (done.status == 2 and "pairs.jsonl" in done.err)


@pytest.mark.parametrize("cell", ['"Never closed', '"Hi" she said to'])
def test_a_stray_quotation_mark_is_named_and_changes_no_prompt(cli, cell):
    Path("pairs.csv").write_text(f"clean,corrupt\na b,a c\n{cell},x y\nd e,d f\n")
    done = freeze(cli, "pairs.csv")
    assert (
        done.status == 2 and "pairs.csv:3: is not valid CSV: a cell starts with a quot" in done.err
    )


@pytest.mark.parametrize("footer", ["Total,,2", "```", "Source: a script"])
def test_a_footer_is_not_taken_for_a_pair(cli, footer):
    Path("pairs.csv").write_text(f"clean,corrupt,count\na b,a c,1\nd e,d f,1\n{footer}\n")
    done = freeze(cli, "pairs.csv")
    assert done.status == 2 and "pairs.csv:4: only the last row has no `corrupt`" in done.err
