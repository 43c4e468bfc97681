"""A pair leaves a table only through `exclusions`."""

from pathlib import Path

import pytest

from . import authors
from .authors import PROMPT_FILES, pairs_of, without, write_claim, write_prompts, write_table
from .support import codes, cover_up

ROWS = authors.rows()
CHANGED = {"CLAIM_CHANGED_AFTER_FREEZE"}
KEYS_LEFT_OUT = [(), ("pair_id",), ("split",), ("pair_id", "split")]


@pytest.fixture(params=[False, True], ids=["private", "public"])
def pack(request, cli):
    def run(table, pairs, name="pairs.jsonl", scope=(), **keys):
        scope = {"pairs": write_prompts(pairs, name), "pairs_public": request.param, **dict(scope)}
        return cli("pack", write_claim(scope, evidence=write_table(table), **keys), "--out", "out")

    run.is_public = request.param
    return run


@pytest.mark.parametrize("name", PROMPT_FILES)
def test_a_dropped_pair_blocks_in_every_prompt_format(pack, name):
    assert pack(ROWS[:-1], pairs_of(ROWS), name).status == 1
    assert codes("out") == CHANGED
    assert pack(ROWS[:-1], pairs_of(ROWS), name, exclusions=["p39"]).status == 0


@pytest.mark.parametrize("not_in_prompts", KEYS_LEFT_OUT, ids=str)
@pytest.mark.parametrize("not_in_table", KEYS_LEFT_OUT, ids=str)
def test_a_dropped_pair_blocks_with_or_without_ids_and_splits(pack, not_in_table, not_in_prompts):
    table, pairs = without(ROWS, *not_in_table), without(pairs_of(ROWS), *not_in_prompts)
    assert pack(table[:-1], pairs).status == 1
    assert codes("out") == CHANGED
    whole = pack(table, pairs)
    if pack.is_public and (not_in_table, not_in_prompts) == ((), ("split",)):
        assert "no `split` to say which" in whole.out
    else:
        assert whole.status == 0


def test_a_row_deleted_after_packing_blocks(pack):
    assert pack(ROWS, pairs_of(ROWS)).status == 0
    table = Path("out/evidence/c.csv")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-1]))
    cover_up("out", "evidence/c.csv")
    assert codes("out") == CHANGED


def test_a_whole_split_may_be_yet_to_come_but_the_passport_says_so(cli, pack):
    assert pack(ROWS[::2], pairs_of(ROWS)).status == 0
    said = " ".join(cli("passport", "out").out.split())
    assert f"has {len(ROWS[1::2])} holdout pairs, and the table has none of them" in said


@pytest.mark.parametrize("left_out", [(), ("pair_id",)], ids=str)
def test_discovery_pairs_cannot_be_called_held_out(pack, left_out):
    table = [row | {"split": "holdout"} for row in without(ROWS, *left_out)]
    assert pack(table, pairs_of(ROWS)).status != 0


def test_two_pairs_cannot_trade_splits(pack):
    table = [ROWS[0] | {"split": "holdout"}, ROWS[1] | {"split": "discovery"}, *ROWS[2:]]
    done = pack(table, pairs_of(ROWS))
    assert done.status != 0 and '"p0"' in done.out + done.err


def test_a_strange_pair_cannot_stand_in_for_a_dropped_one(pack):
    done = pack([*ROWS[:-1], ROWS[-1] | {"pair_id": "new"}], pairs_of(ROWS))
    assert done.status != 0 and '"new"' in done.out + done.err


def test_each_seed_of_a_pair_has_a_row(pack):
    table = [
        row | {"seed": seed, "denoise": row["denoise"] + seed / 100}
        for seed in range(3)
        for row in ROWS
    ]
    assert pack(table, pairs_of(ROWS)).status == 0
    assert pack([row for row in table if row["pair_id"] != "p7"], pairs_of(ROWS)).status == 1


@pytest.mark.parametrize(
    "stated",
    [{"exclusions": ["p5"]}, {"exclusions": ["pair#6"]}, {"scope": {"exclusions": ["p5"]}}],
    ids=["by id", "by number", "in the scope"],
)
def test_an_excluded_pair_is_neither_published_nor_graded(cli, pack, stated):
    table = [row | {"denoise": -777.0} if row["pair_id"] == "p5" else row for row in ROWS]
    assert pack(table, pairs_of(ROWS), **stated).status == 0
    assert "-777" not in Path("out/evidence/c.csv").read_text()
    assert cli("passport", "out", "--row", "c", "--format", "json").json["pairs"] == 19


def test_an_exclusion_may_use_ids_that_only_the_table_has(pack):
    pairs = without(pairs_of(ROWS), "pair_id", "split")
    assert pack(ROWS, pairs, exclusions=["p5"]).status == 0
    assert pack(ROWS[:-1], pairs, exclusions=["p5"]).status == 1


@pytest.mark.parametrize(
    ("table", "left_out", "exclusions", "cause"),
    [
        (without(ROWS, "pair_id"), (), ["p5"], "has no `pair_id`"),
        (ROWS, (), ["p55"], 'excludes "p55"'),
        (ROWS, ("pair_id",), ["line-6"], 'excludes "line-6"'),
        (ROWS, (), [row["pair_id"] for row in ROWS], "excludes every pair"),
    ],
    ids=["no ids", "mistyped", "other ids", "all"],
)
def test_an_exclusion_that_cannot_be_applied_is_refused(pack, table, left_out, exclusions, cause):
    done = pack(table, without(pairs_of(ROWS), *left_out), exclusions=exclusions)
    assert done.status == 2 and cause in done.err and not Path("out").exists()


def test_a_holdout_scope_does_not_promote_discovery_pairs(pack):
    table = [row | {"split": "holdout"} for row in ROWS]
    assert pack(table, pairs_of(ROWS), scope={"holdout": True}).status != 0
    assert pack(table, without(pairs_of(ROWS), "split"), scope={"holdout": True}).status == 0
    assert pack(ROWS, pairs_of(ROWS), scope={"holdout": True}).status == 0


@pytest.mark.parametrize("not_in_prompts", KEYS_LEFT_OUT, ids=str)
def test_a_table_cannot_hold_more_pairs_than_its_prompt_file(pack, not_in_prompts):
    done = pack(without(ROWS, "pair_id", "split"), without(pairs_of(ROWS[:4]), *not_in_prompts))
    assert done.status == 1 and codes("out") == CHANGED


@pytest.mark.parametrize("not_in_prompts", KEYS_LEFT_OUT, ids=str)
def test_seeds_without_ids_hide_no_dropped_pair(pack, not_in_prompts):
    def table(rows):
        return [
            row | {"seed": seed, "denoise": row["denoise"] + seed / 100}
            for seed in range(3)
            for row in without(rows, "pair_id")
        ]

    pairs = without(pairs_of(ROWS), *not_in_prompts)
    assert pack(table(ROWS[:-4]), pairs).status == 1
    assert pack(table(ROWS)[:-1], pairs).status == 1
    assert pack(table(ROWS), pairs).status == 0


def test_a_seed_may_be_a_label_of_each_pair(pack):
    table = [row | {"seed": number % 3} for number, row in enumerate(without(ROWS, "pair_id"))]
    assert pack(table, pairs_of(ROWS)).status == 0
    assert pack(table[:-1], pairs_of(ROWS)).status == 1


def test_the_passport_counts_the_exclusions(cli, pack):
    assert pack(ROWS, pairs_of(ROWS), exclusions=["p1", "p3"]).status == 0
    assert "The claim excludes 2 pairs." in cli("passport", "out").out
