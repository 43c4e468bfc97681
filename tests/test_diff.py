import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.core.gates.options import Options
from circuit_review.core.review.check import inspect_bundle
from circuit_review.core.review.diff import ChangeKind, ClaimSnapshot, changes
from circuit_review.core.review.outcomes import replay_outcomes
from circuit_review.core.signoff.drafts import Draft, save_draft
from circuit_review.core.signoff.history import read_history
from circuit_review.core.signoff.rereview import changes_since, last_look, next_draft
from circuit_review.core.signoff.store import Store

from .support import CLAIMS, TOKEN, in_row, put
from .team import BUNDLE


@pytest.fixture
def diff(team, cli):
    """Against the bundle as it was first packed."""
    shutil.copytree(team.bundle, "old")
    return lambda form="json": cli("diff", "old", BUNDLE, "--format", form)


def moved(diff):
    return {
        claim["id"]: {
            field["name"] or field["section"]: (field["old"], field["new"])
            for field in claim["fields"]
        }
        for claim in diff().json["claims"]
    }


@pytest.mark.parametrize(
    ("old", "new", "field", "expected"),
    [
        ("the name.", "it.", "wording", ("Head 9.9 moves the name.", "Head 9.9 moves it.")),
        ('limits = "English alone."', "", "limits", ("English alone.", None)),
        ('["9.9"]', '["9.9", "9.6"]', "candidate", ("9.9", "9.9 9.6")),
    ],
)
def test_a_change_is_shown_as_old_and_new(team, diff, old, new, field, expected):
    assert diff().json["summary"] == "2 unchanged" and diff().json["files"] == {}
    team.sign("ann")
    team.pack(old, new)
    assert moved(diff) == {"movers": {field: expected}}
    since = changes_since(team.history().signoffs[0], team.inspection())
    assert [each.to_json()["fields"][0]["old"] for each in since] == [expected[0]]
    assert expected[0] in diff("text").out and expected[0] in diff("markdown").out


def test_new_evidence_moves_the_figures_of_its_claim_alone(team, diff):
    team.measure("backup", seed=9)
    team.pack()
    assert [*moved(diff)] == ["backup"]
    assert {"denoise", "cited files"} <= moved(diff)["backup"].keys()


def test_a_renamed_claim_is_added_and_removed(team, diff):
    team.pack('id = "backup"', 'id = "spare"')
    assert diff().json["summary"] == "1 added, 1 removed, 1 unchanged"
    assert moved(diff)["backup"]["wording"] == ("Head 10.1 backs it up.", None)


def test_a_change_that_no_listed_field_shows_is_still_a_change(cli, copy):
    old, new = copy("toy", "old"), copy("toy", "new")
    in_row(new, "uninterpretable_error_node_budget", 2)
    (claim,) = cli("diff", old, new, "--format", "json").json["claims"]
    assert (claim["id"], claim["fields"][0]["name"]) == ("token-1-via-unit-1", "other fields")
    in_row(new, "graph_edges/0/weight", 0.2334)
    assert "graph: 3 edges" in cli("diff", old, new).out


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_a_diff_holds_no_private_text_and_no_live_markup(team, diff, form):
    put(team.bundle / CLAIMS, "claims/0/wording", f"The key is {TOKEN}")
    put(team.bundle / CLAIMS, "claims/1/wording", "<img> | \x1b[2J\n# @all")
    done = diff(form)
    assert done.status == 0 and "<img>" in done.out
    assert TOKEN not in done.out and "\x1b" not in done.out and "\n# " not in done.out
    if form == "markdown":
        assert "`<img>`" in done.out and "`@all`" in done.out


def test_what_is_no_bundle_cannot_be_compared(cli, bundle):
    done = cli("diff", bundle, "absent")
    assert done.status == 2 and "absent: cannot be compared" in done.err


def test_an_unchanged_claim_keeps_its_notes_and_its_replay(team):
    def draft(reviewer):
        return next_draft(BUNDLE, team.history(), team.inspection(), reviewer).row_notes

    team.record_replay(0)
    team.record_replay(1)
    team.reject("ann", "--row-note", "movers=Too few pairs.", "--row-note", "backup=Sound.")
    team.measure("movers", seed=9)
    team.pack()
    assert draft("ann") == {"backup": "Sound."} and draft("bob") == {}
    assert [*replay_outcomes(team.inspection())] == [1]
    save_draft(BUNDLE, Draft(row_notes={"movers": "Better."}))
    assert draft("ann") == {"movers": "Better."}


def test_an_untrusted_record_cannot_hide_a_change_from_a_reviewer(team, cli):
    team.sign("ann")
    team.pack("the name.", "it.")
    cli("sign", BUNDLE, "--decision", "approve", "--reviewer", "ann")
    (team.root / "none.toml").touch()
    team.sign("author", "reject", "--reviewer", "ann", "--note", "x", "--policy", "none.toml")
    assert len(team.history()) == 3
    assert changes_since(last_look(team.history(), "ann"), team.inspection())


def test_a_format_1_record_never_says_that_nothing_moved_when_it_cannot_know(copy):
    bundle = copy("v1-bundle")

    def since():
        inspection = inspect_bundle(str(bundle), Options())
        signoff = read_history(str(bundle), inspection.review, Store()).signoffs[0]
        return changes_since(signoff, inspection), len(inspection.review.rows)

    (bundle / "README").write_text("Neither a claim nor evidence.")
    (regraded,) = since()[0]  # the same evidence carries less than it did for that release
    assert str(regraded.fields[0]) == "level: stable mechanism claim → readable pattern"
    assert not regraded.is_partial
    in_row(bundle, "sufficiency_label", "another label")
    found, claims = since()
    assert len(found) == claims and all(each.is_partial for each in found)
    assert found[-1].kind is ChangeKind.UNKNOWN


words = st.sampled_from(["", "a", "b"])
claims = st.lists(
    st.builds(
        ClaimSnapshot, words, words, figures=st.dictionaries(words, words), entry_digest=words
    ),
    max_size=4,
)


@given(claims, claims)
def test_every_claim_is_listed_or_has_its_like_on_the_other_side(old, new):
    found = changes(old, new)
    listed = {change.row for change in found}
    assert all(claim in old for row, claim in enumerate(new) if row not in listed)
    kinds = [change.kind for change in found]
    assert kinds.count(ChangeKind.ADDED) - kinds.count(ChangeKind.REMOVED) == len(new) - len(old)
    assert changes(new, new) == []


def test_markdown_is_cut_to_fit_a_job_summary(team, diff, monkeypatch):
    for number in range(20):
        team.claims += f'[[claim]]\nid = "c{number}"\nwording = "{"é " * 100}"\n'
        team.claims += 'candidate = ["9.9"]\nevidence = "movers.csv"\n'
    team.pack()
    assert "leaves out" not in diff("markdown").out
    monkeypatch.setattr("circuit_review.core.limits.JOB_SUMMARY_BYTES", 5000)
    text = diff("markdown").out
    shown = text.count("` added")
    assert 4000 < len(text.encode()) <= 5000 and "### Files" in text
    assert f"leaves out the changes to {20 - shown} claims" in text
