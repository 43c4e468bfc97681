"""Each rule behind a route's level, on made-up evidence."""

import random

import pytest

from circuit_review.core.claims.claim import Direction, Effect, Record
from circuit_review.core.claims.components import ModelShape

from .route_tables import (
    CLAIM,
    CONTRIBUTOR,
    PATTERN,
    RECORD,
    SCOPE,
    SLICE,
    STABLE,
    changed,
    measured_rows,
    passport_of,
    rows_with,
    unmet,
    with_shares,
)

MARGIN = "least margin, low end"
BROUGHT = Record()


def heads(count, first_layer, part=""):
    return tuple(f"{first_layer + n // 12}.{n % 12}{part}" for n in range(count))


def without(rows, *columns):
    return [{key: cell for key, cell in row.items() if key not in columns} for row in rows]


def where(label, cell, rows, **shares):
    """The rows, with some runs changed on those that have this label."""
    return [with_shares([row], **shares)[0] if row[label] == cell else row for row in rows]


def notes_of(*arguments):
    return " ".join(passport_of(*arguments).notes)


def test_a_true_claim_that_was_frozen_and_measured_is_stable():
    passport = passport_of(measured_rows())
    assert (passport.level, passport.obstacles, passport.notes) == (STABLE, [], ())
    assert passport.freezing == "frozen before the run"


@pytest.mark.parametrize(
    ("shares", "criterion", "level"),
    [
        ({"denoise": 0.19, "noise": 0.81}, "denoising or noising", PATTERN),
        ({"denoise": -0.3}, "the effect", PATTERN),
        ({"denoise": 0.39, "dose_0.5": 0.25, "dose_0.75": 0.3}, "denoising", CONTRIBUTOR),
        ({"route_blocked": 0.16}, "receivers blocked", CONTRIBUTOR),
        ({"route_only": 0.39}, "route alone", CONTRIBUTOR),
        ({"readback": 0.2}, "readback", CONTRIBUTOR),
        ({"route_natural": 0.19}, "route in natural use", CONTRIBUTOR),
        ({"readback": 1.5}, "median readback", CONTRIBUTOR),
        ({"rival_denoise": 0.85}, "lead over rival, low end", CONTRIBUTOR),
        ({"control_7": 0.85}, "lead over drawn controls", CONTRIBUTOR),
        ({"dose_0.25": 0.05, "dose_0.5": 0.1}, "half dose / full effect", CONTRIBUTOR),
        ({"dose_0.75": 0.3}, "the dose curve", CONTRIBUTOR),
        ({"ablate_zero": 0.6}, "baseline spread", SLICE),
        ({"other_clean": 1, "other_corrupt": 0, "other_denoise": -0.5}, "effect by other", SLICE),
    ],
)
def test_each_figure_can_fail(shares, criterion, level):
    passport = passport_of(measured_rows(**shares))
    assert passport.level == level and criterion in unmet(passport)
    if level != PATTERN:
        assert unmet(passport) <= {criterion, MARGIN, "the discovery split"}


@pytest.mark.parametrize(
    ("column", "criterion", "level"),
    [
        ("route_blocked", "receivers blocked", CONTRIBUTOR),
        ("route_only", "route alone", CONTRIBUTOR),
        ("readback", "readback", CONTRIBUTOR),
        ("joint_denoise", "the joint patch", CONTRIBUTOR),
        ("rival_denoise", "lead over rival, low end", CONTRIBUTOR),
        ("dose_0.5", "half dose / full effect", CONTRIBUTOR),
        ("control_7", "every drawn control", CONTRIBUTOR),
        ("ablate_zero", "baseline spread", SLICE),
        ("split", "distinct held-out pairs", SLICE),
    ],
)
def test_a_run_that_is_left_out_is_untested(column, criterion, level):
    passport = passport_of(without(measured_rows(60), column))
    assert passport.level == level and criterion in unmet(passport, "untested")


@pytest.mark.parametrize(
    ("held_out", "level"),
    [(9, PATTERN), (10, CONTRIBUTOR), (19, CONTRIBUTOR), (20, SLICE), (29, SLICE), (30, STABLE)],
)
def test_each_level_has_its_least_number_of_pairs(held_out, level):
    assert passport_of(measured_rows(2 * held_out)).level == level


def test_copies_of_a_pair_count_once():
    rows = [row | {"pair_id": f"p{n}"} for n, row in enumerate(measured_rows(18) * 5)]
    passport = passport_of(rows)
    assert passport.level == PATTERN
    assert "The 45 rows hold 9 distinct pairs" in " ".join(passport.notes)


def test_one_clean_prompt_counts_once_however_it_is_corrupted():
    shared = [row | {"clean": 3.012345 + n % 3} for n, row in enumerate(measured_rows())]
    passport = passport_of(shared)
    assert passport.level == PATTERN and "3 distinct pairs" in " ".join(passport.notes)
    rounded = [row | {"clean": round(row["clean"], 1)} for row in measured_rows()]
    assert "distinct pairs" not in " ".join(passport_of(rounded).notes)


def test_a_contrast_needs_a_gap_that_is_large_certain_and_the_right_way_round():
    rows = measured_rows()
    runs = rows[0].keys() - {"pair_id", "split", "template", "readback"}
    small = passport_of([row | {run: row[run] / 20 for run in runs} for row in rows])
    assert (small.level, small.support) == ("invalid contrast", "no contrast")
    assert unmet(small) == {"absolute gap"}
    wrong = passport_of([row | {run: row[run] - 5 for run in runs} for row in rows])
    assert (wrong.level, unmet(wrong)) == (PATTERN, {"clean run's mean"})
    assert "prefers the distractor" in wrong.doubt
    gaps = (9, 9, -8, -8)
    unsure = passport_of([r | {"clean": r["corrupt"] + gaps[n % 4]} for n, r in enumerate(rows)])
    assert unsure.level == PATTERN and "gap interval, near end" in unmet(unsure)


@pytest.mark.parametrize("change", [{"revision": "main"}, {"prompt_digest": "x"}, {"grain": " "}])
def test_a_scope_must_be_whole_and_pinned(change):
    passport = passport_of(measured_rows(), changed(CLAIM, scope=changed(SCOPE, **change)))
    assert (passport.level, passport.stamps["scope"]) == (CONTRIBUTOR, "untested")


@pytest.mark.parametrize(
    ("shape", "most_candidates", "most_receivers"),
    [(ModelShape(12, 12), 15, 43), (None, 16, 32)],
)
def test_the_size_caps(shape, most_candidates, most_receivers):
    def failed(candidates, receivers):
        claim = changed(CLAIM, candidate=heads(candidates, 0), receivers=heads(receivers, 2, "<q>"))
        return unmet(passport_of(measured_rows(), claim, changed(RECORD, shape=shape)))

    assert failed(most_candidates, most_receivers) == set()
    assert failed(most_candidates + 1, most_receivers) == {"size of the candidate"}
    assert failed(most_candidates, most_receivers + 1) == {"number of receivers"}


def test_four_components_are_never_too_many():
    claim = changed(CLAIM, candidate=heads(4, 0), receivers=heads(4, 1, "<v>"))
    assert (
        passport_of(measured_rows(), claim, changed(RECORD, shape=ModelShape(2, 4))).level == STABLE
    )


def test_an_early_candidate_buys_no_room_for_receivers():
    claim = changed(CLAIM, candidate=("0.0", "9.1"), receivers=heads(10, 10, "<q>"))
    assert unmet(passport_of(measured_rows(), claim)) == {"number of receivers"}


@pytest.mark.parametrize(
    "vague", [{"candidate": ("resid.1",)}, {"candidate": ()}, {"receivers": ()}]
)
def test_a_claim_that_names_no_heads_or_blocks_is_at_most_a_contributor(vague):
    assert passport_of(measured_rows(), changed(CLAIM, **vague)).level == CONTRIBUTOR


def test_a_rival_that_moves_no_pair_is_no_rival():
    assert passport_of(rows_with(), CLAIM, BROUGHT).level == SLICE
    inert = passport_of(rows_with(rival_denoise=0), CLAIM, BROUGHT)
    assert inert.level == CONTRIBUTOR and "moves no pair" in " ".join(inert.notes)
    assert passport_of(measured_rows(rival_denoise=0)).level == STABLE  # the controls oppose it


def test_naming_a_weak_rival_gains_nothing():
    """The strongest control is a little behind on average, but not beyond doubt."""
    rows = measured_rows()
    for number, row in enumerate(rows):
        row["control_3"] = row["denoise"] + (0.5, 0.5, -0.55, -0.55)[number % 4]
    standing_in = [row | {"rival_denoise": row["control_3"]} for row in rows]
    assert passport_of(rows).level == passport_of(standing_in).level == CONTRIBUTOR


def test_a_readback_that_is_huge_either_way_is_a_dormant_path():
    rows = [row | {"readback": (50, -20, -20)[n % 3]} for n, row in enumerate(measured_rows())]
    passport = passport_of(rows)
    assert passport.level == CONTRIBUTOR and unmet(passport) == {"median readback", MARGIN}


def test_controls_count_only_if_the_tool_drew_them_and_ran_them_on_its_sample():
    brought = passport_of(measured_rows(), CLAIM, changed(RECORD, measured=False))
    assert (brought.level, unmet(brought, "untested")) == (SLICE, {"the controls"})
    rows = measured_rows()
    rows[1]["control_1"] = float("nan")
    assert passport_of(rows).level == CONTRIBUTOR


def test_the_logits_need_no_readback_but_excuse_no_other_receiver():
    direct = changed(CLAIM, receivers=("logits",))
    assert passport_of(without(measured_rows(), "readback"), direct).level == STABLE
    both = changed(CLAIM, receivers=("logits", "2.2<q>"))
    assert passport_of(measured_rows(), both).level == STABLE
    assert "readback" in unmet(passport_of(measured_rows(readback=0.2), both))


@pytest.mark.parametrize(
    ("claim", "record", "freezing"),
    [
        (CLAIM, changed(RECORD, frozen_beforehand=False), "unchanged since packing"),
        (changed(CLAIM, frozen="sha256:0"), RECORD, "changed since it was frozen"),
    ],
)
def test_only_a_claim_frozen_before_the_run_is_stable(claim, record, freezing):
    passport = passport_of(measured_rows(), claim, record)
    assert (passport.level, passport.freezing) == (SLICE, freezing)


def test_both_splits_are_shown_and_must_agree():
    weak_discovery = passport_of(where("split", "discovery", measured_rows(), route_blocked=0.5))
    assert (weak_discovery.level, unmet(weak_discovery)) == (SLICE, {"the discovery split"})
    assert [each.grade for each in weak_discovery.splits.values()] == [CONTRIBUTOR, STABLE]
    weak_holdout = passport_of(where("split", "holdout", measured_rows(), route_blocked=0.5))
    assert weak_holdout.level == CONTRIBUTOR
    for passport in (weak_discovery, weak_holdout):
        assert "The splits disagree" in " ".join(passport.notes)


@pytest.mark.parametrize(
    ("trace", "criteria"),
    [(0, {"held-out pairs positive", "median held-out pair"}), (0.001, {"median held-out pair"})],
)
def test_one_template_in_four_cannot_carry_a_claim(trace, criteria):
    passport = passport_of(where("template", "t0", measured_rows(denoise=trace), denoise=3.2))
    assert passport.headline["restoration"] > 0.7
    assert passport.level == SLICE and unmet(passport) - {MARGIN} == criteria
    assert "rests on one template" in " ".join(passport.notes)


def test_a_seed_that_disagrees_fails_stability():
    rows = [row | {"seed": 1 + (number >= 76)} for number, row in enumerate(measured_rows())]
    assert passport_of(rows).level == STABLE
    assert "weakest seed" in unmet(passport_of(where("seed", 2, rows, denoise=-0.2)))


def test_a_figure_that_barely_passes_is_a_slice_and_not_stable():
    chance, rows = random.Random(0), measured_rows(route_blocked=0.14)
    for row in rows:
        row["route_blocked"] += chance.gauss(0, 0.15)
    passport = passport_of(rows)
    assert (passport.level, unmet(passport)) == (SLICE, {MARGIN})
    assert passport.doubt.startswith("What goes round the route is so near its threshold")


def test_a_template_without_the_effect_is_noted_but_not_named():
    passport = passport_of(where("template", "t0", measured_rows(pairs=160), denoise=0))
    assert "On 1 of the 4 templates, less than a third of the effect shows." in passport.notes
    assert "templates" not in " ".join(passport_of(measured_rows(pairs=160)).notes)


def test_suppression_is_graded_on_its_own_sign():
    suppressing = changed(CLAIM, effect=Effect.SUPPRESSES)
    rows = measured_rows()
    for row in rows:
        for run in row.keys() - {"pair_id", "split", "template", "readback", "clean", "corrupt"}:
            start = row["clean" if run.startswith(("noise", "ablate")) else "corrupt"]
            row[run] = 2 * start - row[run]
    passport = passport_of(rows, suppressing)
    assert passport.level == STABLE and passport.headline["effect"] == pytest.approx(-0.8, abs=0.03)
    assert "takes away 80%" in passport.sentence and "-" not in passport.sentence
    assert passport_of(rows).support == "opposite"
    assert passport_of(measured_rows(), suppressing).support == "opposite"


def test_a_claim_by_noising_is_graded_on_the_mirrored_runs():
    rows = measured_rows(ablate_mean=0.8, ablate_zero=0.8)
    for row in rows:
        for run in row.keys() - {"pair_id", "split", "template", "readback", "clean", "corrupt"}:
            row[run] = row["clean"] + row["corrupt"] - row[run]
        row["denoise"], row["noise"] = row["noise"], row["denoise"]
    noising = passport_of(rows, changed(CLAIM, direction=Direction.NOISE))
    effects = [noising.headline[key] for key in ("effect", "effect_alone", "effect_blocked")]
    assert noising.level == STABLE and effects == pytest.approx([0.8, 0.7, 0.05], abs=0.03)
    assert passport_of(rows).level == CONTRIBUTOR


@pytest.mark.parametrize(
    ("shares", "note"),
    [
        ({"denoise": 0}, "The patch did nothing"),
        ({"noise": 0.95}, "A backup that takes over"),
        ({"denoise": 0.05}, "as in an AND gate: the candidate is necessary"),
        ({"joint_denoise": 1.2}, "they depend on each other"),
        ({"ablate_zero": 0.9}, "rests on the baseline"),
        ({"noise": 0, "ablate_mean": 0.5, "ablate_zero": 0.5}, "flips the answer"),
        ({"route_blocked": 0.12, "all_blocked": 0.21}, "cancel a direct path"),
    ],
)
def test_each_pattern_is_explained(shares, note):
    assert note in notes_of(measured_rows(**shares))


def test_what_was_not_measured_or_not_named_is_said():
    assert "Noising is untested" in notes_of(without(measured_rows(), "noise"))
    assert "no `split` column" in notes_of(without(measured_rows(), "split"))
    record = changed(RECORD, stand_in=("1.7",))
    assert "stands in: 1.7" in notes_of(measured_rows(), changed(CLAIM, rival=()), record)


def test_the_figures_are_charted_with_the_dose_curve_and_the_groups():
    passport = passport_of(measured_rows(all_blocked=0.04, route_natural=0.7))
    charted = {name for chart in passport.charts for name in chart.bars.values()}
    doses = {"dose_0.25", "dose_0.5", "dose_0.75"}
    assert passport.figures.keys() - charted == doses | {
        "readback",
        "rival_margin",
        "baseline_spread",
    }
    assert [point.x for point in passport.curves[0].points] == [0, 0.25, 0.5, 0.75, 1]
    assert list(passport.groups) == ["template"] and len(passport.worst_pairs) == 5


def test_a_packed_column_that_has_gone_holds_back_the_level_that_rests_on_it():
    for column, level in {"noise": PATTERN, "dose_1.5": CONTRIBUTOR, "kl_denoise": SLICE}.items():
        rows = without(measured_rows(), column)
        assert passport_of(rows, CLAIM, changed(RECORD, columns=(column,))).level == level


def test_a_stable_claim_has_passed_each_of_these_tests():
    assert {each.name for each in passport_of(measured_rows()).criteria} >= {
        "the scope",
        "the model and prompts",
        "the joint patch",
        "holdout effect",
        "the discovery split",
    }


def test_an_effect_that_may_be_luck_is_inconclusive():
    rows = measured_rows(20, noise=1)
    for number, row in enumerate(rows):
        row["denoise"] += (6, 6, -6, -6)[number % 4]
    passport = passport_of(rows)
    assert (passport.level, passport.support) == (PATTERN, "inconclusive")
    assert passport.sentence.startswith("These pairs cannot settle the claim")


def test_a_claim_with_no_doses_is_untested():
    rows = without(measured_rows(), "dose_0.25", "dose_0.5", "dose_0.75")
    assert "the dose curve" in unmet(passport_of(rows), "untested")


def test_a_route_whose_natural_use_was_not_measured_is_not_stable():
    rows = without(measured_rows(), "route_natural")
    passport = passport_of(rows)
    assert (passport.level, unmet(passport, "untested")) == (SLICE, {"route in natural use"})
    assert passport_of(rows, changed(CLAIM, receivers=("logits",))).level == STABLE


@pytest.mark.parametrize("metric", ["logit difference", "log probability", "probability"])
def test_a_patch_that_makes_the_answer_less_likely_does_not_promote_it(metric):
    def turned_over(row):
        runs = {name: 20 - value for name, value in row.items() if isinstance(value, float)}
        return row | runs | {"readback": row["readback"]}

    rows = list(map(turned_over, measured_rows()))
    passport = passport_of(rows, changed(CLAIM, scope=changed(SCOPE, metric=metric)))
    assert passport.level == PATTERN and unmet(passport) == {"clean less corrupt"}
    lower_is_better = changed(CLAIM, scope=changed(SCOPE, metric="KL divergence"))
    assert passport_of(rows, lower_is_better).stamps["contrast"] == "granted"


def test_splits_that_fall_short_alike_agree():
    passport = passport_of(measured_rows(route_blocked=0.5))
    assert passport.level == CONTRIBUTOR and "the discovery split" not in unmet(passport)


@pytest.mark.parametrize(
    ("receivers", "shares", "support"),
    [
        (CLAIM.receivers, {}, "supported"),
        (CLAIM.receivers, {"route_only": 0.0, "route_blocked": 0.7}, "partial"),
        (CLAIM.receivers, {"control_3": 0.9}, "partial"),
        ((), {"route_only": 0.0, "route_blocked": 0.7}, "supported"),
    ],
)
def test_a_claimed_route_is_supported_only_if_it_is_shown(receivers, shares, support):
    passport = passport_of(measured_rows(**shares), changed(CLAIM, receivers=receivers))
    assert passport.support == support


def test_a_route_that_only_loses_to_a_control_is_not_said_to_fail_its_own_tests():
    assert "passes its own tests" in passport_of(measured_rows(control_3=0.9)).sentence


@pytest.mark.parametrize(("count", "is_the_doubt"), [(1, False), (20, True)])
def test_many_exclusions_are_a_reservation(count, is_the_doubt):
    claim = changed(CLAIM, exclusions=tuple(f"gone-{number}" for number in range(count)))
    passport = passport_of(measured_rows(), claim)
    assert "The claim excludes" in " ".join(passport.notes)
    assert passport.doubt.startswith("The claim excludes") is is_the_doubt
    assert passport.support == ("partial" if is_the_doubt else "supported")


def test_a_divergence_is_said_not_to_show_the_task():
    claim = changed(CLAIM, scope=changed(SCOPE, metric="KL"))
    assert "looks at no answer" in " ".join(passport_of(measured_rows(), claim).notes)
    assert "looks at no answer" not in " ".join(passport_of(measured_rows()).notes)


@pytest.mark.parametrize(("shift", "level"), [(-4, STABLE), (-11, PATTERN)])
def test_a_log_probability_must_show_a_task_that_the_model_does(shift, level):
    rows = measured_rows()
    runs = rows[0].keys() - {"pair_id", "split", "template", "readback"}
    shifted = [row | {run: row[run] + shift for run in runs} for row in rows]
    claim = changed(CLAIM, scope=changed(SCOPE, metric="log probability"))
    passport = passport_of(shifted, claim)
    assert passport.level == level
    assert ("fails this task" in passport.doubt) is (level == PATTERN)


@pytest.mark.parametrize(
    ("keys", "shares", "doubt"),
    [
        ({}, {"noise": 1.8}, "Noising has the opposite effect to the one claimed, by 80%"),
        ({"candidate": ("mlp.0@changed",)}, {}, "Patching block 0 is much like"),
        (
            {"candidate": ("0.3", "mlp.0")},
            {"denoise": 0.75, "circuit_without_1": 0.75, "circuit_without_2": 0},
            "Patching block 0 is much like",
        ),
        ({"graph": "graphs/g.json"}, {}, "The claim names no feature"),
    ],
)
def test_a_reservation_keeps_a_slice_from_being_supported(keys, shares, doubt):
    passport = passport_of(measured_rows(**shares), changed(CLAIM, **keys))
    assert passport.level in (SLICE, STABLE) and passport.support == "partial"
    assert passport.doubt.startswith(doubt) and "barely" not in " ".join(passport.notes)


@pytest.mark.parametrize("candidate", [("resid.0",), heads(24, 0)], ids=["stream", "too many"])
def test_that_most_of_the_model_matters_is_not_a_supported_claim(candidate):
    passport = passport_of(measured_rows(), changed(CLAIM, candidate=candidate, receivers=()))
    assert (passport.level, passport.support) == (CONTRIBUTOR, "partial")


def test_a_claim_gains_nothing_by_not_naming_its_candidate():
    passport = passport_of(measured_rows(), changed(CLAIM, candidate=(), receivers=()))
    assert (passport.level, passport.support) == (CONTRIBUTOR, "partial")
    assert passport.doubt.startswith("No `candidate` is named")


def test_a_route_whose_parts_are_not_named_is_untested_and_not_refuted():
    claim = changed(CLAIM, candidate=(), receivers=())
    assert "not tested in full" in passport_of(measured_rows(), claim).sentence


@pytest.mark.parametrize(("unlike", "level"), [(9, SLICE), (10, STABLE), (None, STABLE)])
def test_a_stable_claim_needs_ten_unlike_pairs_where_they_were_counted(unlike, level):
    record = changed(RECORD, unlike_pairs=unlike)
    assert passport_of(measured_rows(), record=record).level == level


def test_discovery_pairs_earn_no_test_of_the_holdout():
    passport = passport_of([row | {"split": "discovery"} for row in measured_rows()])
    assert {"holdout effect", "held-out pairs positive"} <= unmet(passport, "untested")


def test_a_graph_is_no_reservation_for_a_route_of_features():
    scope = changed(SCOPE, transcoders="t")
    claim = changed(CLAIM, scope=scope, candidate=("f1.7",), graph="graphs/g.json")
    assert "names no feature" not in " ".join(passport_of(measured_rows(), claim).notes)
