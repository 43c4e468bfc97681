"""Seeded simulations of how often luck earns a level. `pytest -s` prints the rates."""

import os

import numpy as np
import pytest

from circuit_review.core.claims.levels import level_rank
from circuit_review.core.evidence.measurements import Measurements, parse_condition
from circuit_review.core.protocols.registry import grade_evidence

from .circuit_tables import CIRCUIT, circuit_rows
from .route_tables import CLAIM, CONTRIBUTOR, STABLE, measured_rows, study_of, table_of

SCALE = 10 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 1
NOISES = {  # each has a mean of 0
    "normal": lambda chance, size: chance.normal(size=size),
    "heavy-tailed": lambda chance, size: chance.standard_t(2, size),
    "two-valued": lambda chance, size: chance.choice([-1, 1], size) + chance.normal(0, 0.01, size),
    "skewed up": lambda chance, size: chance.exponential(size=size) - 1,
    "skewed down": lambda chance, size: 1 - chance.exponential(size=size),
}


def noise_table(draw, has_gap):
    if has_gap:  # the prompts differ, and a patch only jolts the metric, by twice the gap
        corrupt = draw()
        clean = corrupt + 1 + draw() / 10
        runs = {"denoise": corrupt + 2 * draw(), "noise": clean - 2 * draw()}
    else:
        clean, corrupt = draw(), draw()
        runs = {"denoise": draw(), "noise": draw()}
    runs |= {"clean": clean, "corrupt": corrupt}
    return Measurements("noise", {parse_condition(run): runs[run] for run in runs}, {})


@pytest.mark.parametrize("has_gap", [True, False])
@pytest.mark.parametrize("noise", NOISES)
def test_pure_noise_is_seldom_a_contributor(noise, has_gap):
    chance, rates = np.random.default_rng(0), {}
    # Skew misleads most on few pairs, and that rate is too near the bound to judge on few tables.
    is_hardest = has_gap and noise == "skewed down"
    for pairs, tables in {10: 1000 if is_hardest else 120, 20: 120, 100: 40}.items():

        def draw(pairs=pairs):
            return NOISES[noise](chance, pairs)

        levels = [
            grade_evidence(noise_table(draw, has_gap), "noise").level for _ in range(tables * SCALE)
        ]
        rates[pairs] = np.mean([level_rank(each) >= level_rank(CONTRIBUTOR) for each in levels])
    print(noise, has_gap, {pairs: f"{rate:.1%}" for pairs, rate in rates.items()})
    assert max(rates.values()) <= 0.025


def is_contributor(denoise, noise):
    corrupt = np.arange(len(denoise), dtype=float)
    runs = {"clean": corrupt + 1, "corrupt": corrupt}
    runs |= {"denoise": corrupt + denoise, "noise": corrupt + 1 - noise}
    table = Measurements("made up", {parse_condition(run): runs[run] for run in runs}, {})
    return level_rank(grade_evidence(table, "made up").level) >= level_rank(CONTRIBUTOR)


@pytest.mark.parametrize("pairs", [10, 20])
def test_noise_with_a_long_tail_is_seldom_a_contributor(pairs):
    """Most pairs gain a little and a rare one loses much, so that most samples look like an effect."""
    size = (20_000, 2, pairs)
    tables = 2 * (np.exp(0.5) - np.random.default_rng(0).lognormal(size=size))
    # The rate is near its bound, which takes many tables. Only those with a high t can pass.
    scores = tables.mean(axis=2) / tables.std(axis=2, ddof=1) * pairs**0.5
    passed = sum(is_contributor(*table) for table in tables[scores.max(axis=1) > 3.5])
    print(pairs, f"{passed / len(tables):.1%}")
    assert passed / len(tables) <= 0.025


@pytest.mark.parametrize(("pairs", "scatter"), [(10, 1 / 3), (20, 2 / 3), (50, 1)])
def test_a_true_effect_is_nearly_always_a_contributor(pairs, scatter):
    tables = 0.6 * np.random.default_rng(0).normal(1, scatter, (200, 2, pairs))
    assert np.mean([is_contributor(*table) for table in tables]) >= 0.97


def set_near(rows, run, share, noise, chance):
    """The run's figure over all pairs is `share` exactly, and each pair's is scattered round it."""
    scatter = 0.4 * NOISES[noise](chance, len(rows))
    for row, offset in zip(rows, scatter - scatter.mean(), strict=True):
        gap = row["clean"] - row["corrupt"]
        row[run] = share + offset if run == "readback" else row["corrupt"] + share * gap + offset


def stable_share(rows, claim, chance):
    whole, study = table_of(rows), study_of(claim)
    levels = [
        grade_evidence(whole.select(chance.permutation(len(rows))[:size]), "part", study).level
        for size in (30, 30, 45, 64) * 10 * SCALE
    ]
    return grade_evidence(whole, "whole", study).level, levels.count(STABLE) / len(levels)


WEAK = {"dose_0.25": 0.1, "dose_0.5": 0.2, "dose_0.75": 0.25}
BORDERLINE = [  # a run, a share that just fails, one that passes, and what else must hold for that
    (CLAIM, "denoise", 0.399, 0.6, WEAK),
    (CLAIM, "route_blocked", 0.151, 0.0, {}),
    (CLAIM, "route_only", 0.399, 0.6, {}),
    (CLAIM, "route_natural", 0.199, 0.6, {}),
    (CLAIM, "readback", 0.199, 0.6, {}),
    (CLAIM, "readback", 3.15, 1.0, {}),
    (CLAIM, "rival_denoise", 0.799, 0.5, {"denoise": 0.8}),
    (CLAIM, "control_5", 0.799, 0.5, {"denoise": 0.8}),
    (CLAIM, "dose_0.5", 0.159, 0.4, {"denoise": 0.8, "dose_0.25": 0.02}),
    (CLAIM, "dose_0.75", 0.389, 0.6, {"dose_0.5": 0.4}),
    (CIRCUIT, "circuit", 0.699, 0.85, {"circuit_mean": 0.8}),
    (CIRCUIT, "circuit", 1.301, 1.15, {"circuit_mean": 1.2}),
    (CIRCUIT, "knockout", 0.601, 0.3, {}),
    (CIRCUIT, "shuffle_5", 0.851, 0.5, {"circuit": 0.85}),
    (CIRCUIT, "shuffle_5", 1.149, 1.5, {"circuit": 0.85}),
]


@pytest.mark.parametrize(
    ("claim", "run", "failing", "passing", "others"),
    BORDERLINE,
    ids=[f"{run}-{share}" for _, run, share, *_ in BORDERLINE],
)
def test_a_lucky_part_of_a_contributor_is_seldom_stable(claim, run, failing, passing, others):
    chance = np.random.default_rng(0)
    rows = measured_rows(300, **others) if claim is CLAIM else circuit_rows(300, jitter=0, **others)
    for row in rows:
        row["split"] = "holdout"
        if claim is CIRCUIT:
            row["empty_mean"] += 0.01
        else:
            del row["template"]
    for noise in ("skewed up", "skewed down"):
        set_near(rows, run, failing, noise, chance)
        if failing > 3:  # this test is of the median
            median = np.median([row[run] for row in rows])
            rows = [row | {run: row[run] - median + 3.001} for row in rows]
        level, share = stable_share(rows, claim, chance)
        print(run, failing, noise, f"{share:.1%}")
        assert level == CONTRIBUTOR and share <= 0.05

    set_near(rows, run, passing, "normal", chance)
    assert grade_evidence(table_of(rows[:40]), "sound", study_of(claim)).level == STABLE
