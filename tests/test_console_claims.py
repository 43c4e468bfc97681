"""A bundle opens on its claim, and whatever it cites can be read."""

import json
import shutil

import pytest

from circuit_review.cli.demo import TOUR
from circuit_review.core.claims.levels import Level
from circuit_review.core.gates.options import Options
from circuit_review.core.queue import Queue
from circuit_review.tui.opened import open_bundle
from circuit_review.tui.screens.queue import QueueScreen
from circuit_review.tui.settings import Settings

from .screens import console, contents, every_tab, reviewing
from .support import BUNDLES, TOKEN, in_row, records

DEMO = {  # what is claimed, and whether to believe it
    "gpt2-26-heads": ("26 attention heads are enough to pick out", "● mechanism slice"),
    "gpt2-ioi": ("Heads 10.7 and 11.10 write against", "● mechanism slice"),
    "gpt2-wrong-claim": ("also copy the indirect object's name", "the opposite of the one claimed"),
    "synthetic-graph": ("Three invented features carry", "○ no evidence"),
    "toy": ("It claims a path from token_1", "not shown to be true"),
    "broken-path": ("It claims a path from token_0", "blocked at graph"),
    "decorative-weights": ("It claims a path from", "blocked at graph"),
    "edited-source": ("It claims a path from", "blocked at source"),
    "wrong-winner": ("It claims a path from", "blocked at recompute"),
}


async def test_one_key_a_bundle_tells_what_the_demo_claims_and_whether_to_believe_it():
    assert {folder.name for folder in BUNDLES.iterdir()} == set(DEMO)
    with Queue([str(BUNDLES)], *Settings()[:2]) as queue:
        async with console(lambda: QueueScreen(queue, Settings(), TOUR)) as user:
            await user.sees("9 need me")
            for name, (claim, belief) in DEMO.items():
                preview = user.words.rpartition(f" {name} ")[2]
                assert "doubt" in preview and (claim in preview or "claims the path" in preview)
                await user.press("enter")
                await user.sees("[Claim]")
                for text in (name, claim, belief, "model", "limits", "doubt", "recompute"):
                    assert text in user.words
                await user.press("q", "j")


async def test_a_bundle_with_no_evidence_shows_no_green(bundle):
    shutil.rmtree(bundle / "evidence")
    async with reviewing(bundle, (160, 48)) as user:
        assert "PASS, no evidence" in user.text and "cited files are absent" in user.words
        assert "yellow" in user.colours and "green" not in user.colours


@pytest.mark.parametrize(
    ("name", "tabs"),
    [
        ("gpt2-26-heads", "Claim Gates Circuit Passport Controls Files"),
        ("gpt2-wrong-claim", "Claim Findings 1 Route Passport Controls Files Sources"),
        ("synthetic-graph", "Claim Gates Graph Files Sources"),
        ("toy", "Claim Gates Graph Files Fields Toy Sources Self-test"),
    ],
)
async def test_only_the_tabs_that_apply_are_there(copy, name, tabs):
    async with reviewing(copy(name)) as user:
        bar = next(line for line in user.text.splitlines() if "[Claim]" in line)
        assert bar.translate(str.maketrans("─[]", "   ")).split() == tabs.split()


async def test_a_circuit_s_drawing_controls_table_and_wording_are_a_key_away(copy):
    async with reviewing(copy("gpt2-26-heads")) as user:
        await user.press("3")
        assert "26 heads in 7 groups" in user.text
        await user.press("5")
        assert "Among its shuffles" in user.text and "picnic-03" in user.text
        await user.press("x")
        await user.sees("[Overview]")
        await user.press("q", "o", "enter")
        await user.sees("72 rows")
        assert "lunch-00 discovery lunch subject-first 4.370895" in user.words
        await user.press(*["right"] * 5)
        assert "lunch-00 4.129024" in user.words
        await user.press("q", "j", "enter")
        await user.sees("72 rows")
        await user.press("slash", *"station-01", "enter", "enter")
        assert "While Oliver and Emma waited at the station, Emma offered a map to" in user.words
        await user.press("q", "q", "s")
        await user.sees("Sign off gpt2-26-heads")
        dialog = user.words.partition("Sign off")[2]
        assert "26 attention heads are enough" in dialog and "Six English templates" in dialog


async def test_a_route_s_drawing_names_every_component(copy):
    async with reviewing(copy("gpt2-ioi")) as user:
        await user.press("j", "j", "3")
        for head in ["7.3", "8.10", "9.6", "10.10", "11.3", "read by q"]:
            assert head in user.text


@pytest.mark.parametrize("is_public", [True, False])
async def test_a_graph_claim_shows_its_prompt_and_logit_only_if_public(cli, tmp_path, is_public):
    graph = json.loads(next(BUNDLES.glob("synthetic-graph/graphs/*")).read_text())
    (tmp_path / "g.json").write_text(json.dumps(graph | {"qParams": {}}))
    (tmp_path / "result.txt").write_text("see the paper")
    claim = 'id = "c"\ngraph = "g.json"\ninhibition = "result.txt"\ninjection = "result.txt"'
    (tmp_path / "claims.toml").write_text(f"[[claim]]\n{claim}\n")
    cli("pack", "claims.toml", "--out", "packed", *["--public-prompt"] * is_public)
    async with reviewing(tmp_path / "packed", (100, 40)) as user:
        assert ("the opposite of warm is" in user.words) == is_public
        assert ('logit Output " cold"' in user.words) == is_public
        assert "the tool's own top five" in user.words


async def test_an_absent_file_says_so_and_a_source_opens(bundle):
    (bundle / "source_modules/toy_model.json").unlink()
    async with reviewing(bundle) as user:
        await user.press("o", "enter")
        assert "toy_model.json is cited, but is not in the bundle" in user.text
        await user.press("j", "enter")
        await user.sees('"')
        assert "evidence/edges.json ─" in user.text


BODY = "unpublished"
KEY_START = "-----BEGIN " + "PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("name", "data", "shown"),
    [
        ("a.txt", f"before\n{BODY} {TOKEN}\nafter".encode(), "before [redacted] after"),
        ("a.txt", f"before\r\n{BODY} {TOKEN}".encode("utf-16"), "before [redacted]"),
        ("a.txt", f"before\n{KEY_START}\n{BODY}\n".encode(), "From line 2 on"),
        ("a.txt", f"see /home/ada/{BODY}\nafter".encode(), "[redacted] after"),
        ("a.txt", f"secret_access_key:\n{BODY:q<40}".encode(), "From line 1 on"),
        ("a.json", json.dumps({"a": 1, "prompt_body": [BODY]}).encode(), '"a": 1'),
        ("a.jsonl", json.dumps({"secret_access_key": f"{BODY:q<40}"}).encode(), "[redacted]"),
        ("a.csv", f"id,raw_activation_tensor\n1,{BODY}".encode(), "From line 1 on"),
        ("a.csv", f"id,path\n1,/home/ada/{BODY}".encode(), "id path 1 [redacted]"),
        ("a.csv", b"id,id\n1,2,3", "1,2,3"),
        ("a.bin", BODY.encode() + bytes(range(256)), "A binary file of 267 bytes"),
        ("a.txt", b"", "The file is empty"),
        ("a.txt", b"some words\n" * 300_000 + BODY.encode(), "Only the start"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_is_shown_without_what_is_private(bundle, name, data, shown):
    (bundle / name).write_bytes(data)
    text = contents(open_bundle(str(bundle), Settings()).inspection, name)
    assert shown in text and BODY not in text


def test_the_files_of_a_row_that_admits_to_private_material_are_withheld(bundle):
    (bundle / "evidence/limits.txt").write_text(BODY)
    in_row(bundle, "proprietary_prompt_exported", True, row=3)
    inspection = open_bundle(str(bundle), Settings()).inspection
    assert "withheld" in contents(inspection, "evidence/limits.txt")


def test_a_diff_and_a_record_withhold_the_text_of_such_a_row(cli, bundle):
    cli("sign", bundle, "--decision", "approve", "--reviewer", "ada")
    in_row(bundle, "proprietary_prompt_exported", True)
    in_row(bundle, "sufficiency_label", BODY)
    shown = every_tab(bundle)
    cli("sign", bundle, "--decision", "reject", "--reviewer", "ada", "--note", "private")
    assert "1 changed" in shown and BODY not in shown + json.dumps(records(bundle / "signoffs"))


async def test_a_circuit_file_opens_in_its_own_screen(bundle):
    (bundle / "circuit.csv").write_text("source,target\ninput,a0.h1<v>\na0.h1,logits\n")
    in_row(bundle, "toy_prompt_ref", "circuit.csv")
    async with reviewing(bundle) as user:
        await user.press("o", "enter")
        await user.sees("2 edges")


async def test_a_demanded_level_does_not_hide_why_the_claim_falls_short():
    options = Options(min_level=Level.SLICE)
    async with reviewing(BUNDLES / "gpt2-ioi", (160, 48), options=options) as user:
        await user.sees("is demanded of the row")
        assert "Denoising is 0.33" in user.words
