"""A passport, from a summary, from a packed table, and in the lab."""

import csv
import json
import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.inputs import write_table
from circuit_review import grade
from circuit_review.core.claims.levels import level_rank
from circuit_review.core.protocols.route.lab import PRESETS, Lab

from .route_tables import CONTRIBUTOR, PATTERN, SLICE, STABLE, rows_with
from .support import TOKEN, check, codes

CLAIMS = """
[scope]
model = "m"
revision = "r"
behaviour = "b"
metric = "m"
grain = "g"
pairs = "pairs.jsonl"
public_labels = ["template"]

[[claim]]
id = "c"
wording = "It works."
candidate = ["1.1"]
receivers = ["2.2<q>"]
rival = ["1.2"]
evidence = "table.csv"
"""


@pytest.fixture
def summary(cli, tmp_path):
    def passport(figures):
        (tmp_path / "summary.json").write_text(json.dumps(figures))
        done = cli("passport", "summary.json", "--format", "json")
        return done.err if done.status else done.json

    return passport


@pytest.fixture
def packed(cli, tmp_path):
    def passport(rows, claims=CLAIMS):
        write_table(tmp_path / "table.csv", rows)
        pairs = ({"pair_id": row["pair_id"], "clean": f"prompt {row['pair_id']}"} for row in rows)
        (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, pairs)))
        (tmp_path / "claims.toml").write_text(claims)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        done = cli("pack", "claims.toml", "--out", "out")
        assert done.status in (0, 1), done.err
        return cli("passport", "out", "--row", "c", "--format", "json").json

    return passport


SUMMARY = {
    "clean": 4,
    "corrupt": -1,
    "patch_candidate": 2,
    "ablate_candidate": 1.2,
    "patch_joint": 3.5,
    "patch_rival": 1.4,
}
SUMMARY |= {"route_blocked_patch": -0.4, "holdout_restoration": 0.52, "baseline_spread": 0.12}


def test_a_summary_gets_a_grade_and_no_stamps(summary):
    found = summary(SUMMARY)
    assert [found[key] for key in ("restoration", "necessity_loss", "interaction")] == [
        0.6,
        0.56,
        -0.9,
    ]
    assert (found["grade"], found["level"], found["stamps"]) == (STABLE, PATTERN, {})
    assert "no effect can be normalised" in summary(SUMMARY | {"clean": -1})


@pytest.mark.parametrize(
    ("change", "grade"),
    [
        ({"clean": -0.76}, "invalid contrast"),
        ({"patch_candidate": -0.01, "ablate_candidate": 3.01}, PATTERN),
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
def test_the_ladder_at_its_thresholds(summary, change, grade):
    assert summary(SUMMARY | change)["grade"] == grade


def test_a_brought_table_is_at_most_a_slice_since_the_tool_drew_no_controls(packed):
    found = packed(rows_with())
    assert (found["grade"], found["level"]) == (STABLE, SLICE)
    assert found["stamps"] == dict.fromkeys(found["stamps"], "granted") | {"stability": "untested"}
    assert found["freezing"] == "unchanged since packing"


def test_a_scope_that_is_not_stated_in_full_is_untested(packed):
    found = packed(rows_with(), CLAIMS.replace('grain = "g"', ""))
    assert (found["stamps"]["scope"], found["level"]) == ("untested", CONTRIBUTOR)


def test_two_identical_pairs_cannot_be_declared_stable(packed):
    row = rows_with()[1]
    rows = [row | {"pair_id": "a"}, row | {"pair_id": "b"}]
    found = packed(rows, CLAIMS + f'level = "{STABLE}"')
    assert (found["level"], found["support"]) == (PATTERN, "inconclusive")
    assert codes("out") == {"CLAIM_LEVEL_OVERSTATED"}


@pytest.mark.parametrize(
    ("shares", "support", "words"),
    [
        ({"denoise": 0, "noise": 1}, "absent", "the effect is absent"),
        ({"denoise": -0.5, "noise": 1.5}, "opposite", "the opposite of the one claimed"),
        ({"denoise": -0.5, "noise": 0.5}, "opposite", "the opposite of the one claimed"),
    ],
)
def test_a_claim_that_is_not_supported_blocks_unless_it_is_an_honest_control(
    cli, packed, shares, support, words
):
    found = packed(rows_with(**shares))
    assert (found["support"], found["level"]) == (support, PATTERN)
    assert found["sentence"].startswith("Not supported") and words in found["sentence"]
    assert codes("out") == {"CLAIM_NOT_SUPPORTED"}
    packed(rows_with(**shares), CLAIMS + f'level = "{CONTRIBUTOR}"')
    assert codes("out") == {"CLAIM_NOT_SUPPORTED", "CLAIM_LEVEL_OVERSTATED"}
    packed(rows_with(**shares), CLAIMS + f'level = "{PATTERN}"')
    done = cli("--check", "out")
    assert done.status == 0 and "not supported" in done.out.lower()


@settings(max_examples=25)
@given(st.integers(0, 999), st.data())
def test_removing_a_column_never_raises_the_level(packed, tmp_path, seed, data):
    second_metric = {"kl_clean": 1, "kl_corrupt": 0, "kl_denoise": 0.5}
    runs = sorted(rows_with()[0].keys() - {"pair_id", "split", "template", "clean", "corrupt"})
    shares = data.draw(st.dictionaries(st.sampled_from(runs), st.floats(-0.5, 1.5), max_size=2))
    before = packed(rows_with(40, seed, **second_metric, **shares))["level"]
    table = tmp_path / "out/evidence/c.csv"
    rows = list(csv.DictReader(table.read_text().splitlines()))
    removed = data.draw(st.sampled_from(list(rows[0])))
    for row in rows:
        del row[removed]
    write_table(table, rows)
    assert level_rank(check("out")["rows"][0]["level"]) <= level_rank(before)


def test_about_95_percent_of_intervals_cover_a_known_effect():
    covered = 0
    for seed in range(300):
        rows = rows_with(60, seed)
        table = {run: [row[run] for row in rows] for run in ("clean", "corrupt", "denoise")}
        low, high = grade(table).figures["denoise"].interval
        covered += low <= 0.8 <= high
    assert 0.91 <= covered / 300 <= 0.98


def test_a_label_is_not_packed_as_a_formula(packed, tmp_path):
    found = packed([row | {"template": "=1+1"} for row in rows_with()])
    assert ",'=1+1," in (tmp_path / "out/evidence/c.csv").read_text()
    assert list(found["groups"]["template"]) == ["=1+1"]


def test_the_printed_passport_says_what_holds_a_claim_back(packed, cli):
    def printed(**shares):
        packed(rows_with(**shares))
        return " ".join(cli("passport", "out").out.lower().split())

    assert "receivers blocked is 0.58, and must be <= 0.15" in printed(route_blocked=0.58)
    assert "baseline spread is 0.50" in printed(noise=0, ablate_mean=0.5, ablate_zero=0.5)


def test_the_passport_of_a_blocked_bundle_says_so_in_every_form(packed, cli, tmp_path):
    assert packed(rows_with())["status"] == "pass"
    assert "BLOCKED" not in cli("passport", "out", "--row", "c").out
    (tmp_path / "out/notes.txt").write_text(TOKEN)
    for row in ([], ["--row", "c"]):
        text, data = cli("passport", "out", *row), cli("passport", "out", *row, "--format", "json")
        assert text.out.startswith("BLOCKED") and "stamps" in text.out
        assert (text.status, data.status, data.json["status"]) == (1, 1, "blocked")


def test_the_lab_shows_the_asymmetries_and_the_backup(cli):
    def figures(lab):
        headline = lab.passport().headline
        return headline["restoration"], headline["necessity_loss"]

    assert figures(PRESETS["OR gate"][0]) == (1, 0)
    assert figures(PRESETS["AND gate"][0]) == (0, 1)
    assert figures(Lab()) == (0.6, 0.6)
    assert figures(PRESETS["backup hides necessity"][0]) == (0.6, 0)
    oversized = PRESETS["oversized patch"][0]
    assert oversized.passport().grade == SLICE
    assert oversized._replace(magnitude=1).passport().grade == PATTERN
    assert Lab(bypass=0.5).passport().grade == CONTRIBUTOR
    assert "validates no real circuit" in cli("lab").out


@pytest.mark.parametrize("share", [0.5, -0.5])
def test_an_interval_is_drawn_whole(cli, tmp_path, share):
    rows = rows_with(denoise=share)
    for number, row in enumerate(rows):
        row["denoise"] += (3, 3, -3, -3)[number % 4]
    write_table(tmp_path / "table.csv", rows)
    lines = cli("passport", "table.csv").out.splitlines()
    drawn = next(line for line in lines if line.startswith("denoising restores"))
    below, above = re.search("├(─+)●(─+)┤", drawn).groups()
    assert abs(len(below) - len(above)) <= 1
