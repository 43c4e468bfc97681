"""A claim's digest: what it covers, and that one printed by an earlier release still holds."""

from typing import Annotated

import msgspec
import pytest

from circuit_review import RouteClaim, Scope
from circuit_review.core.claims.claim import UNFROZEN
from circuit_review.core.claims.freezing import claim_digest

from . import authors
from .authors import ROUTE, SCOPE, write_claim
from .support import codes

WITH_PAIRS = SCOPE | {"pairs": "pairs.jsonl"}
GROUPS = {"groups": {"movers": ["1.0"]}}


@pytest.fixture
def digest(cli):
    authors.write_prompts(authors.pairs_of(authors.rows(4)))
    authors.write_graph()

    def run(scope, claim):
        done = cli("freeze", write_claim(scope, **claim))
        assert done.status == 0, done
        return done.out.split('"')[-2]

    return run


@pytest.mark.parametrize(
    ("scope", "claim", "printed"),
    [
        (
            WITH_PAIRS,
            ROUTE | {"wording": "Zoë's heads."},
            "a2f0a8f501df030381bc5d959dcad87936683958a34c6e47d4c6d7507f17d27b",
        ),
        (
            WITH_PAIRS | {"prepend_bos": True, "pairs_public": True},
            ROUTE
            | {"receiver_input": "q", "position": "changed"}
            | {"doses": [1, 0.5], "exclusions": ["p3", "p1"]},
            "aa40250ad8e633378fe6ab3a4c0e0db81f4e95a87eebd88c44b859d0debee6e4",
        ),
        (
            {},
            {"graph": "graph.json", "wording": "w"},
            "28f7b775cbe26d6552fe6fb83703c97691e348ee83e7f48c264306bb0ec92ee6",
        ),
        (
            WITH_PAIRS,
            {"graph": "graph.json", "labels": {"0_8_0": "x"}, "evidence": "t.csv", "position": 2},
            "4ef9a8123895ecc4f57e827f4361a2b91989465ad91f98e4d8d93e8617959d2f",
        ),
        (
            {"metric": "m", "prompt_digest": "ab" * 32},
            {"candidate": ["L9H6", "mlp.8"], "doses": []},
            "893bc7b44147fd034b719dd5bb5042901375de4d0ee5e69f692fea766739ca11",
        ),
    ],
    ids=["route", "every option", "graph", "graph and table", "digest alone"],
)
def test_a_digest_that_format_1_printed_still_holds(digest, scope, claim, printed):
    assert digest(scope, claim) == f"sha256:{printed}"


@pytest.mark.parametrize(
    ("claim", "changes"),
    [
        (
            ROUTE,
            {
                "wording": "Other.",
                "candidate": ["1.2"],
                "receivers": ["logits"],
                "receiver_input": "k",
                "rival": [],
                "position": 0,
                "direction": "noise",
                "effect": "suppresses",
                "doses": [0.5],
                "exclusions": ["p1"],
                "graph": "graph.json",
            },
        ),
        (GROUPS, {"groups": {"movers": ["1.0@end"]}, "keep_mlps": True, "baseline": "mean"}),
        ({"graph": "graph.json"}, {"labels": {"0_8_0": "x"}}),
    ],
    ids=["route", "circuit", "graph"],
)
def test_each_change_to_a_claim_gives_another_digest(digest, claim, changes):
    found = {digest(WITH_PAIRS, claim | {key: value}) for key, value in changes.items()}
    assert len(found - {digest(WITH_PAIRS, claim)}) == len(changes)


def test_each_change_to_the_scope_gives_another_digest(digest):
    changes = dict.fromkeys(("model", "behaviour", "metric", "grain"), "other")
    changes |= {
        "holdout": True,
        "prepend_bos": True,
        "columns": {"answer": "distractor"},
        "pairs": "",
    }
    found = {digest(WITH_PAIRS | {key: value}, ROUTE) for key, value in changes.items()}
    assert len(found - {digest(WITH_PAIRS, ROUTE)}) == len(changes)


def test_what_may_be_settled_later_leaves_the_digest(digest):
    scope = WITH_PAIRS | {"revision": "ff", "pairs_public": True, "public_labels": ["template"]}
    claim = ROUTE | {"id": "d", "limits": "Few.", "level": "slice", "evidence": "t.csv"}
    assert digest(scope, claim) == digest(WITH_PAIRS, ROUTE)


def test_a_new_field_cannot_escape_freezing():
    class WiderScope(Scope, frozen=True):
        language: str = "en"

    class WiderClaim(RouteClaim, frozen=True):
        temperature: float = 1.0
        remark: Annotated[str, UNFROZEN] = ""

    before = claim_digest(RouteClaim(candidate=("1.0",)))
    claim = WiderClaim(candidate=("1.0",), scope=WiderScope(), remark="left out on purpose")
    assert claim_digest(claim) == before
    assert claim_digest(msgspec.structs.replace(claim, temperature=2.0)) != before
    assert claim_digest(msgspec.structs.replace(claim, scope=WiderScope(language="fr"))) != before


def test_a_frozen_claim_is_held_to_its_prompts(cli, digest):
    table = authors.rows(4)
    claim = ROUTE | {"doses": [0.25, 0.5, 0.75], "evidence": authors.write_table(table)}
    claims = write_claim(WITH_PAIRS, frozen=digest(WITH_PAIRS, claim), **claim)
    assert cli("pack", claims, "--out", "out").status == 0
    authors.write_prompts([pair | {"answer": " sea"} for pair in authors.pairs_of(table)])
    cli("pack", claims, "--out", "out")
    assert codes("out") == {"CLAIM_CHANGED_AFTER_FREEZE"}


def test_a_claim_for_a_run_is_frozen_with_the_metric_that_the_run_would_take(cli, digest):
    unstated = {key: value for key, value in WITH_PAIRS.items() if key != "metric"}
    assert digest(unstated, ROUTE) == digest(WITH_PAIRS, ROUTE)
    assert "needs a `metric`" in cli("freeze", write_claim(unstated, evidence="t.csv")).err
