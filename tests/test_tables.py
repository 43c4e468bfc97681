"""Tables as researchers save them: each gives the clean table's figures, or names its fault."""

import json
import random
from pathlib import Path
from statistics import mean, stdev

import pytest

from . import authors
from .authors import as_csv, without, write_claim, write_table
from .support import codes

ROWS = authors.rows()
RUNS = [key for key, value in ROWS[0].items() if isinstance(value, float)]


@pytest.fixture
def passport(cli):
    def run(text):
        Path("saved.txt").write_text(text)
        return cli("passport", "saved.txt", "--format", "json")

    return run


def from_r(rows, separator):
    def cells(values):
        return separator.join(map(json.dumps, values)) + "\n"

    lines = (cells([str(number), *row.values()]) for number, row in enumerate(rows, 1))
    return cells(rows[0]) + "".join(lines)


def with_splits(discovery, holdout):
    names = {"discovery": discovery, "holdout": holdout}
    return as_csv([row | {"split": names[row["split"]]} for row in ROWS])


SAVED = {
    "R, tabs": from_r(ROWS, "\t"),
    "R, spaces": from_r(ROWS, " "),
    "pandas' index": as_csv([{"": number} | row for number, row in enumerate(ROWS)]),
    "JSON Lines": authors.as_json_lines(ROWS),
    "prompts as labels": as_csv(
        [row | {"prompt_clean": "a b", "text_corrupt": "a c"} for row in ROWS]
    ),
    "train and test": with_splits("train", "test"),
    "Validation": with_splits("Train", "Validation"),
    "held-out": with_splits("discovery", "held-out"),
    "a title": "Patching results\n\n" + as_csv(ROWS),
    "reversed": as_csv(ROWS[::-1]),
    "decimal commas": as_csv(
        [row | {run: str(row[run]).replace(".", ",") for run in RUNS} for row in ROWS], ";"
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(passport, form):
    clean, saved = passport(as_csv(ROWS)).json, passport(SAVED[form]).json
    for key in ("figures", "level", "pairs", "split"):
        assert saved[key] == clean[key]


def test_seeds_of_one_pair_count_once(passport):
    table = [
        row | {"seed": seed, "denoise": row["denoise"] + seed / 100}
        for seed in range(5)
        for row in without(ROWS[:4], "split")
    ]
    found = passport(as_csv(table)).json
    assert found["level"] == "readable pattern"
    assert any("20 rows hold 4 distinct pairs" in note for note in found["notes"])


@pytest.mark.parametrize(("kept", "absent"), [("denoise", "noise"), ("noise", "denoise")])
def test_one_direction_is_graded_with_the_other_untested(passport, kept, absent):
    found = passport(
        as_csv([{run: row[run] for run in ("clean", "corrupt", kept)} for row in ROWS])
    )
    assert found.json["level"] == "local causal contributor"
    assert absent not in found.json["figures"]
    assert any("is untested" in note for note in found.json["notes"])


def summary_row(summarise, label):
    return {"pair_id": label} | {run: summarise(row[run] for row in ROWS) for run in RUNS}


@pytest.mark.parametrize("left_out", [(), ("pair_id",)], ids=["labelled", "bare"])
@pytest.mark.parametrize(
    ("above", "below", "line"),
    [
        ([], [summary_row(sum, "Total")], 42),
        ([], [summary_row(mean, "AVERAGE:")], 42),
        ([], [summary_row(mean, "all 40")], 42),
        ([], [summary_row(mean, "μ"), summary_row(stdev, "±")], 42),
        ([summary_row(sum, "Σ")], [], 2),
    ],
    ids=["total", "mean", "any name", "mean and spread", "on top"],
)
def test_a_row_that_sums_up_the_others_is_named(passport, left_out, above, below, line):
    table = [*above, *without(ROWS, "split", "template"), *below]
    done = passport(as_csv(without(table, *left_out)))
    assert done.status == 2 and f"saved.txt:{line}: " in done.err and "not a pair" in done.err


@pytest.mark.parametrize(
    ("column", "left_out"), [("head", ()), ("head", ("pair_id",)), ("site", ("pair_id",))]
)
def test_several_candidates_are_not_pooled(passport, column, left_out):
    table = [
        row | {column: f"9.{head}", "denoise": row["denoise"] * head}
        for head in range(3)
        for row in without(ROWS, *left_out)
    ]
    done = passport(as_csv(table))
    assert done.status == 2 and f'told apart by "{column}"' in done.err


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("level", ["contributor", "slice", "stable"])
def test_two_pairs_carry_no_level_however_often_they_are_copied(cli, copies, level):
    table = [
        row | {"pair_id": f"{row['pair_id']}-{number}", "split": "holdout"}
        for number in range(copies)
        for row in ROWS[:2]
    ]
    scope = authors.SCOPE | {"prompt_digest": "ab" * 32}
    claims = write_claim(scope, evidence=write_table(table), level=level, **authors.ROUTE)
    assert cli("pack", claims, "--out", "out").status == 1
    assert codes("out") == {"CLAIM_LEVEL_OVERSTATED"}


def test_a_label_is_not_run_as_a_formula_and_is_read_back_whole(cli):
    table = [row | {"template": ("=1+1", "@x")[number // 2 % 2]} for number, row in enumerate(ROWS)]
    cli(
        "pack",
        write_claim({"public_labels": ["template"]}, evidence=write_table(table)),
        "--out",
        "out",
    )
    assert ",'=1+1," in Path("out/evidence/c.csv").read_text()
    found = cli("passport", "out", "--row", "c", "--format", "json").json
    assert list(found["groups"]["template"]) == ["=1+1", "@x"]


@pytest.mark.parametrize("jitter", [1e-7, 1e-6, 1e-5, 1e-4])
def test_no_row_of_a_nearly_constant_table_is_taken_for_a_mean(passport, jitter):
    chance = random.Random(0)
    for _ in range(20):
        table = [
            {"clean": 3 + jitter * chance.randint(-2, 2), "corrupt": -1.0, "denoise": 2.0}
            for _ in range(6)
        ]
        assert passport(as_csv(table)).status != 2


def test_a_mean_of_small_values_is_still_named(passport):
    table = [{run: row[run] / 1000 for run in RUNS} for row in ROWS]
    table.append({run: mean(row[run] for row in table) for run in RUNS})
    assert "the mean of the others" in passport(as_csv(table)).err
