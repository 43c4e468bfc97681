import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.inputs import table_rows, write_table
from circuit_review import grade
from circuit_review.core.claims.levels import level_rank
from circuit_review.core.protocols.route.lab import PRESETS, Lab

from .support import check
from .test_pack import FROM_TABLE

STABLE, SLICE, CONTRIBUTOR = "stable mechanism claim", "mechanism slice", "local causal contributor"


def rows_with(pairs=40, seed=0, **shares):
    """Sound evidence, with some runs set to an exact share of each pair's gap."""
    rows = list(table_rows(random.Random(seed), pairs))
    return [
        row
        | {
            run: row["corrupt"] + share * (row["clean"] - row["corrupt"])
            for run, share in shares.items()
        }
        for row in rows
    ]


@pytest.fixture
def alone(cli, tmp_path):
    def grade(content, encoding="utf-8"):
        (tmp_path / "evidence").write_text(content, encoding, newline="")
        done = cli("passport", "evidence", "--format", "json")
        return done.err if done.status else done.json

    return grade


@pytest.fixture
def packed(cli, tmp_path):
    def grade(rows, claims=FROM_TABLE):
        write_table(tmp_path / "table.csv", rows)
        (tmp_path / "pairs.jsonl").write_text("{}")
        (tmp_path / "claims.toml").write_text(claims)
        cli("pack", "claims.toml", "--out", "out")
        return cli("passport", "out", "--row", "c", "--format", "json").json

    return grade


def as_csv(rows, separator=","):
    return "".join(
        separator.join(map(str, row)) + "\n" for row in (rows[0], *(each.values() for each in rows))
    )


SUMMARY = {
    "clean": 4,
    "corrupt": -1,
    "patch_candidate": 2,
    "ablate_candidate": 1.2,
    "patch_joint": 3.5,
    "patch_rival": 1.4,
}
SUMMARY |= {"route_blocked_patch": -0.4, "holdout_restoration": 0.52, "baseline_spread": 0.12}


def test_a_summary_gets_a_grade_and_no_stamps(alone):
    found = alone(json.dumps(SUMMARY))
    assert [found[key] for key in ("restoration", "necessity_loss", "interaction")] == [
        0.6,
        0.56,
        -0.9,
    ]
    assert (found["grade"], found["level"], found["stamps"]) == (STABLE, "readable pattern", {})
    assert "no effect can be normalised" in alone(json.dumps(SUMMARY | {"clean": -1}))


@pytest.mark.parametrize(
    ("change", "grade"),
    [
        ({"clean": -0.76}, "invalid contrast"),
        ({"patch_candidate": -0.01, "ablate_candidate": 3.01}, "readable pattern"),
        ({"patch_candidate": 0, "ablate_candidate": 4}, CONTRIBUTOR),
        ({"patch_candidate": -1, "ablate_candidate": 3}, CONTRIBUTOR),
        ({"patch_candidate": 0.99}, CONTRIBUTOR),
        ({"route_blocked_patch": None}, CONTRIBUTOR),
        ({"route_blocked_patch": -0.24}, CONTRIBUTOR),
        ({"holdout_restoration": 0.34}, SLICE),
        ({"holdout_restoration": None}, SLICE),
        ({"baseline_spread": 0.21}, SLICE),
        ({"baseline_spread": None}, SLICE),
        (
            {
                "patch_candidate": 1,
                "route_blocked_patch": -0.25,
                "holdout_restoration": 0.35,
                "baseline_spread": 0.2,
            },
            STABLE,
        ),
    ],
)
def test_the_ladder_at_its_thresholds(alone, change, grade):
    assert alone(json.dumps(SUMMARY | change))["grade"] == grade


@pytest.mark.parametrize(
    ("shares", "failed", "level"),
    [
        ({}, "", STABLE),
        ({"route_blocked": 0.16}, "route", CONTRIBUTOR),
        ({"route_only": 0.39}, "route", CONTRIBUTOR),
        ({"readback": 0}, "route", CONTRIBUTOR),
        ({"rival_denoise": 0.85}, "rivals", CONTRIBUTOR),
        ({"dose_0.25": 0.05, "dose_0.5": 0.1}, "rivals", CONTRIBUTOR),
        ({"dose_0.75": 0.3}, "rivals", CONTRIBUTOR),
        ({"ablate_zero": 0.6}, "stability", SLICE),
        ({"other_clean": 1, "other_corrupt": 0, "other_denoise": -0.5}, "stability", SLICE),
        ({"denoise": 0, "noise": 1}, "contribution route rivals stability", "readable pattern"),
    ],
)
def test_each_stamp_can_fail(packed, shares, failed, level):
    found = packed(rows_with(**shares))
    assert {
        stamp: status for stamp, status in found["stamps"].items() if status != "granted"
    } == dict.fromkeys(failed.split(), "failed")
    assert found["level"] == level
    assert ("did nothing" in str(found["notes"])) == (shares.get("denoise") == 0)


def test_a_missing_scope_holdout_or_freeze_is_untested(packed, alone):
    found = packed(rows_with(), FROM_TABLE.replace('grain = "g"', ""))
    assert (found["stamps"]["scope"], found["grade"], found["level"]) == (
        "untested",
        STABLE,
        CONTRIBUTOR,
    )
    found = packed([row | {"split": "discovery"} for row in rows_with()])
    assert (found["stamps"]["stability"], found["level"]) == ("untested", SLICE)
    assert alone(as_csv(rows_with()))["stamps"]["stability"] == "untested"


def test_a_gap_that_may_be_noise_carries_nothing(packed):
    rows = [
        row | {"clean": row["corrupt"] + (9 if number % 4 == 1 else -8)}
        for number, row in enumerate(rows_with())
    ]
    assert ((found := packed(rows))["stamps"]["contrast"], found["level"]) == (
        "failed",
        "readable pattern",
    )


@pytest.mark.parametrize("trace", [0, 0.001])
def test_one_template_in_four_cannot_carry_a_claim(packed, trace):
    strong, weak = rows_with(denoise=3.2), rows_with(denoise=trace)
    found = packed(
        [one if one["template"] == "t0" else other for one, other in zip(strong, weak, strict=True)]
    )
    assert found["restoration"] > 0.7 and found["stamps"]["stability"] == "failed"


def test_a_seed_that_disagrees_fails_stability(packed):
    rows = [row | {"seed": 1} for row in rows_with(80)[:76]] + [
        row | {"seed": 2} for row in rows_with(80, denoise=-0.2)[76:]
    ]
    assert packed(rows)["stamps"]["stability"] == "failed"


@given(st.integers(0, 999), st.data())
def test_removing_a_column_never_raises_the_level(packed, tmp_path, seed, data):
    runs = [
        name
        for name in rows_with()[0]
        if name not in ("pair_id", "split", "template", "clean", "corrupt")
    ]
    runs += ["kl_denoise"]
    shares = data.draw(st.dictionaries(st.sampled_from(runs), st.floats(-0.5, 1.5), max_size=2))
    rows = rows_with(16, seed, **{"kl_clean": 1, "kl_corrupt": 0, "kl_denoise": 0.5, **shares})
    before = packed(rows)["level"]
    removed = data.draw(st.sampled_from(list(rows[0])))
    write_table(
        tmp_path / "out/evidence/c.csv",
        ({k: v for k, v in row.items() if k != removed} for row in rows),
    )
    assert level_rank(check("out")["rows"][0]["level"]) <= level_rank(before)


@given(st.integers(0, 999), st.randoms())
def test_shuffling_changes_no_figure(alone, seed, chance):
    rows = rows_with(12, seed)
    assert alone(as_csv(chance.sample(rows, len(rows)))) == alone(as_csv(rows))


def test_about_95_percent_of_intervals_cover_a_known_effect(tmp_path):
    covered = 0
    for seed in range(300):
        rows = (
            {key: row[key] for key in ("clean", "corrupt", "denoise", "noise")}
            for row in rows_with(60, seed)
        )
        low, high = grade(str(write_table(tmp_path / "t.csv", rows)))["figures"]["denoise"][
            "interval"
        ]
        covered += low <= 0.8 <= high
    assert 0.91 <= covered / 300 <= 0.98


def indexed(text, name=""):
    return "".join(
        f"{number - 1 if number else name},{line}\n"
        for number, line in enumerate(text.splitlines())
    )


SAVINGS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "an index": indexed,
    "an index saved twice": lambda text: indexed(text, "Unnamed: 0"),
    "capitals": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "a title": lambda text: "Results, clean and corrupt\n\n" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "quotes": lambda text: "".join(
        '"' + line.replace(",", '","') + '"\n' for line in text.splitlines()
    ),
    "JSON Lines": lambda _: "".join(json.dumps(row) + "\n" for row in rows_with(8)),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_a_table_reads_alike_however_it_was_saved(alone, saving, encoding):
    text = as_csv(rows_with(8))
    assert alone(SAVINGS[saving](text), encoding) == alone(text)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise": ""}, 'evidence:4: the cell in column "noise" is empty'),
        ({"readback": "NaN"}, 'evidence:4: the cell in column "readback"'),
        ({"clean": "#DIV/0!"}, 'evidence:4: the cell in column "clean"'),
        ({"clean": '"1,5"'}, "evidence:4: mixes commas and points"),
        ({"pair_id": "p0"}, 'evidence:4: the pair "p0" is repeated'),
        ({"pair_id": "p1"}, 'evidence:4: the pair "p1" is in both splits'),
        ({"split": "test"}, "evidence:4: `split` is neither"),
        ({"extra": 1}, "evidence:4: has 19 cells"),
    ],
)
def test_a_bad_cell_is_named_with_its_line(alone, change, message):
    rows = rows_with(8)
    rows[2] |= change
    assert message in alone(as_csv(rows))


def test_a_missing_column_is_named(alone):
    assert "evidence:1: has no column called `noise`" in alone("clean,corrupt,denoise\n1,0,1\n")


def test_a_label_is_not_packed_as_a_formula(packed, tmp_path):
    found = packed([row | {"template": "=1+1"} for row in rows_with()])
    assert ",'=1+1," in (tmp_path / "out/evidence/c.csv").read_text() and [
        *found["groups"]["template"]
    ] == ["=1+1"]


def test_the_printed_passport_says_what_holds_a_claim_back(packed, cli):
    packed(rows_with(route_blocked=0.58))
    assert (
        "held back by route: receivers blocked is 0.58, and must be <= 0.15"
        in cli("passport", "out").out
    )
    packed(
        rows_with(route_blocked=0.12, all_blocked=0.21, noise=0, ablate_mean=0.5, ablate_zero=0.5)
    )
    text = " ".join(cli("passport", "out").out.split())
    assert (
        "stability: baseline spread is 0.50" in text
        and "cancel a direct path" in text
        and "flips the answer" in text
    )


def test_the_lab_shows_the_asymmetries_and_the_backup(cli):
    def figures(lab):
        return lab.passport()["restoration"], lab.passport()["necessity_loss"]

    assert figures(PRESETS["OR gate"][0]) == (1, 0)
    assert figures(PRESETS["AND gate"][0]) == (0, 1)
    assert (figures(Lab()), figures(PRESETS["backup hides necessity"][0])) == ((0.6, 0.6), (0.6, 0))
    oversized = PRESETS["oversized patch"][0]
    assert (oversized.passport()["grade"], oversized._replace(magnitude=1).passport()["grade"]) == (
        SLICE,
        "readable pattern",
    )
    assert Lab(bypass=0.5).passport()["grade"] == CONTRIBUTOR
    assert "validates no real circuit" in cli("lab").out
