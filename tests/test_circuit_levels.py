"""Each rule behind a circuit's level, and what its passport says that it is not."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.core.claims.circuit import Circuit, Edge
from circuit_review.core.claims.claim import Baseline
from circuit_review.core.claims.components import EMBEDDING, LOGITS, Component, Kind, ModelShape
from circuit_review.core.claims.levels import level_rank
from circuit_review.core.protocols.circuit.variants import shuffles
from circuit_review.core.protocols.registry import grade_evidence

from .authors import without
from .circuit_tables import CIRCUIT, circuit_rows
from .route_tables import (
    CONTRIBUTOR,
    PATTERN,
    RECORD,
    SLICE,
    STABLE,
    changed,
    passport_of,
    study_of,
    table_of,
    unmet,
)

MARGIN = "least margin, low end"


def passport_with(pairs=40, claim=CIRCUIT, record=RECORD, **shares):
    return passport_of(circuit_rows(pairs, **shares), claim, record)


def passport_of_edges(heads, record=RECORD, extra=(), **shares):
    """Two edges for each head: from the embedding, and to the logits."""
    nodes = [Component(Kind.HEAD, *divmod(number, 4)) for number in range(heads)]
    edges = [Edge(EMBEDDING, node._replace(input="v")) for node in nodes]
    edges += [Edge(node, LOGITS) for node in nodes]
    study = study_of(changed(CIRCUIT, groups={}), changed(record, shape=ModelShape(4, 4)))
    study = replace(study, circuit=Circuit((*edges, *extra)))
    return grade_evidence(table_of(circuit_rows(**shares)), "table", study)


def test_a_true_circuit_that_was_frozen_and_measured_is_stable():
    passport = passport_with()
    assert (passport.level, passport.obstacles, passport.notes) == (STABLE, [], ())
    assert passport.sentence.startswith("Alone, this circuit of 3 components carries the task")
    figures = [passport.headline[name] for name in ("faithfulness", "knockout_loss")]
    assert figures == pytest.approx([0.95, 0.8], abs=0.01)


@pytest.mark.parametrize(
    ("shares", "criterion", "level", "note"),
    [
        ({"circuit": 0.18, "knockout": 0.82}, "faithfulness or knockout", PATTERN, "incomplete"),
        ({"circuit": 0.68}, "faithfulness error", CONTRIBUTOR, "that the task needs"),
        ({"circuit": 1.32}, "faithfulness error", CONTRIBUTOR, "that work against the answer"),
        ({"knockout": 0.62}, "knockout loss", CONTRIBUTOR, "the rest of the model keeps 62%"),
        ({"shuffle_4": 1.02}, "lead over every shuffle", CONTRIBUTOR, "no better than a shuffle"),
        ({"circuit_mean": 0.72}, "baseline spread", SLICE, "bound to one baseline"),
        ({"circuit": 0.8, "circuit_mean": 0.68}, "error by mean", SLICE, ""),
        ({"circuit": 0.705, "circuit_mean": 0.8}, MARGIN, SLICE, ""),
        ({"circuit": 1.299, "circuit_mean": 1.2}, MARGIN, SLICE, ""),
        ({"knockout": 0.597}, MARGIN, SLICE, ""),
        ({"shuffle_4": 0.945}, MARGIN, SLICE, ""),
    ],
)
def test_each_figure_can_fail(shares, criterion, level, note):
    passport = passport_with(**shares)
    assert passport.level == level and criterion in unmet(passport)
    assert note in " ".join(passport.notes)


@pytest.mark.parametrize(
    ("pairs", "level"),
    [(9, PATTERN), (10, CONTRIBUTOR), (19, CONTRIBUTOR), (20, SLICE), (29, SLICE), (30, STABLE)],
)
def test_each_level_has_its_least_number_of_pairs(pairs, level):
    assert passport_with(pairs).level == level


def test_either_faithfulness_or_the_knockout_makes_a_contributor():
    assert passport_with(circuit=0).level == passport_with(knockout=1).level == CONTRIBUTOR
    assert passport_with(circuit=0, knockout=1).support == "absent"


def test_the_claims_baseline_decides():
    by_mean = changed(CIRCUIT, baseline=Baseline.MEAN)
    assert passport_with(circuit=0.5).level == CONTRIBUTOR
    assert passport_with(claim=by_mean, circuit=0.5).level == SLICE


def test_a_circuit_must_help_on_most_pairs():
    rows = circuit_rows(circuit=1.3)
    for row in rows[:9]:
        row["circuit"] = row["empty"]
    assert "held-out pairs positive" in unmet(passport_of(rows, CIRCUIT))


def test_a_circuit_is_at_most_a_quarter_of_the_components_or_a_twentieth_of_the_edges():
    def of_heads(count):
        names = tuple(f"{number // 12}.{number % 12}" for number in range(count))
        return passport_with(claim=changed(CIRCUIT, groups={"all": names}))

    assert ModelShape(4, 4).edge_count == 479
    assert of_heads(39).level == passport_of_edges(11).level == STABLE
    assert (of_heads(40).level, unmet(of_heads(40))) == (CONTRIBUTOR, {"number of components"})
    assert unmet(passport_of_edges(12)) == {"number of edges"}
    assert of_heads(39).sentence.startswith("Alone")
    for passport in (of_heads(144), passport_of_edges(12)):
        assert passport.sentence.startswith("This circuit is too large")


def test_shuffles_that_an_author_brings_count_only_against_a_circuit():
    brought = changed(RECORD, measured=False)
    passport = passport_with(record=brought)
    assert (passport.level, passport.stamps["rivals"]) == (CONTRIBUTOR, "untested")
    assert passport_with(record=brought, shuffle_1=1).stamps["rivals"] == "failed"


def test_a_mean_over_one_prompt_is_no_second_baseline():
    rows = [row | {"empty_mean": row["empty"]} for row in circuit_rows()]
    passport = passport_of(rows, CIRCUIT)
    assert (passport.level, unmet(passport, "untested")) == (SLICE, {"the mean"})


def test_a_task_that_the_empty_circuit_does_has_no_faithfulness():
    passport = passport_with(empty=0.98, circuit=1)
    assert (passport.level, passport.headline["faithfulness"]) == (CONTRIBUTOR, None)
    assert "The empty circuit already does the task" in passport.notes[0]


def test_padding_is_the_doubt_of_a_claim_that_passes_every_test():
    assert passport_with().doubt.startswith("None that these tests found")
    assert passport_with(circuit_without_1=0.94).doubt.startswith("It is padded")


def test_padding_backups_and_dead_edges_are_named():
    assert passport_with(circuit_without_1=0.94).notes == (
        'It is padded: it does as well without "early".',
    )
    assert passport_with(model_without_2=0.9).notes[0].startswith('"late" has backups')
    record = changed(RECORD, curve_edges=(2, 8))
    smaller = passport_of_edges(10, record, **{"size_0.01": 0.2, "size_0.02": 0.95})
    assert smaller.notes == ("It is padded: the top-scored 8 edges do as well as its 20.",)
    dead = passport_of_edges(10, extra=[Edge(Component(Kind.MLP, 3), LOGITS)])
    assert (dead.headline["edges"], dead.headline["dead_edges"]) == (20, 1)
    assert "were dropped: 1" in dead.notes[0]


def test_the_figures_are_charted_with_each_group_and_the_size_curve():
    passport = passport_with(**{"size_0.01": 0.2, "size_0.02": 0.9})
    assert [len(chart.bars) for chart in passport.charts] == [3, 2, 2]
    assert [point.x for point in passport.curves[0].points] == [1, 2]


def test_a_circuit_that_was_not_held_out_is_graded_a_slice():
    passport = passport_of([row | {"split": "discovery"} for row in circuit_rows()], CIRCUIT)
    assert passport.grade == SLICE


def with_tied_shuffles(members, numbers):
    tied = {f"shuffle_{number}" for number in numbers}
    rows = [row | dict.fromkeys(tied, row["circuit"]) for row in circuit_rows()]
    claim = changed(CIRCUIT, groups={"early": members[:1], "late": members[1:]})
    return passport_of(rows, claim, changed(RECORD, shape=ModelShape(12, 4)))


@pytest.mark.parametrize("members", [("mlp.1", "mlp.5"), ("mlp.1", "5.0", "5.1", "5.2", "5.3")])
def test_a_circuit_that_no_shuffle_moves_is_untested_and_says_why(members):
    passport = with_tied_shuffles(members, range(1, 20))
    assert (passport.level, passport.stamps["rivals"]) == (CONTRIBUTOR, "untested")
    (note,) = passport.notes
    assert "cannot be tested against shuffles" in note


def test_a_shuffle_in_which_the_circuits_heads_trade_places_is_no_rival():
    members = ("5.1", "5.2")
    circuit = study_of(changed(CIRCUIT, groups={"early": members[:1], "late": members[1:]})).circuit
    heads = [
        {each.head for each in drawn.components} for drawn in shuffles(circuit, ModelShape(12, 4))
    ]
    same = {number for number, each in enumerate(heads, 1) if each == {1, 2}}
    assert same and with_tied_shuffles(members, same).level == STABLE
    other = min(set(range(1, 20)) - same)
    assert with_tied_shuffles(members, {other}).stamps["rivals"] == "failed"


def test_a_head_that_leads_its_shuffles_by_a_hair_is_not_special():
    def beside_shuffles_of(share):
        shuffles = {f"shuffle_{number}": share for number in range(1, 20)}
        return passport_of(circuit_rows(jitter=0.001, **shuffles), CIRCUIT)

    passport = beside_shuffles_of(0.93)
    assert (passport.level, unmet(passport)) == (CONTRIBUTOR, {"distance from shuffles"})
    assert "no better than a shuffle" in " ".join(passport.notes)
    assert beside_shuffles_of(0.85).stamps["rivals"] == "granted"


def test_a_circuit_that_is_needed_but_does_not_carry_the_task_is_shown_only_in_part():
    assert passport_with().support == "supported"
    passport = passport_with(circuit=0.0)
    assert (passport.level, passport.support) == (CONTRIBUTOR, "partial")


@pytest.mark.parametrize(
    ("shares", "grade"),
    [
        ({"circuit": 0.6}, CONTRIBUTOR),
        ({"knockout": 0.7}, CONTRIBUTOR),
        ({"circuit": 0.75, "circuit_mean": 0.65}, SLICE),
    ],
)
def test_the_grade_alone_needs_both_figures_and_both_baselines(shares, grade):
    assert passport_with(**shares).grade == grade


@given(st.data())
def test_leaving_runs_out_of_a_table_never_raises_a_level(data):
    rows = circuit_rows(circuit_mean=data.draw(st.sampled_from([0.5, 0.95])))
    optional = sorted(rows[0].keys() - {"pair_id", "clean", "corrupt", "circuit"})
    left_out = data.draw(st.sets(st.sampled_from(optional), min_size=1, max_size=3))
    level = passport_of(without(rows, *left_out), CIRCUIT).level
    assert level_rank(level) <= level_rank(passport_of(rows, CIRCUIT).level)
