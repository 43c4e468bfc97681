import html
import json
import random
import re
import shutil
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import inputs

from .support import CLAIMS, TOKEN, check, codes, everything_in, put
from .test_archives import zipped
from .test_graphs import random_graph

PROMPT = "The zebrafish of 987654 is"
CLAIM = '[[claim]]\nid = "c"\nwording = "It works."\n'
SCOPE = '[scope]\nmodel = "m"\nrevision = "r"\nbehaviour = "b"\nmetric = "m"\ngrain = "g"\npairs = "pairs.jsonl"\n'


def telling_graph(seed):
    """A marker, as a word or as a number, in every place where a prompt can hide."""
    graph = random_graph(seed)
    claimed = [
        each
        for each in graph["nodes"]
        if each["feature_type"] in ("cross layer transcoder", "lorsa")
    ][:1]
    names = {
        n["node_id"]: n["node_id"] if n in claimed else f"{k}_987654_0"
        for k, n in enumerate(graph["nodes"])
    }
    for each in graph["nodes"]:
        each |= {
            "feature": 1 if each in claimed else 987654,
            "node_id": names[each["node_id"]],
            "activation": 0.987654,
        }
        each |= dict.fromkeys(("clerp", "ppClerp", "jsNodeId", "unknown"), "Emb: zebrafish")
    for link in graph["links"]:
        link |= {
            "source": names[link["source"]],
            "target": names[link["target"]],
            "note": "zebrafish",
        }
    pins = [each["node_id"] for each in (*claimed, graph["nodes"][0], graph["nodes"][-1])]
    graph["links"].append({"source": pins[0], "target": pins[-1], "weight": 1.0})
    graph["qParams"] = {
        "pinnedIds": [*pins, "zebrafish"],
        "supernodes": [["zebrafish", *pins]],
        "clerps": [[pins[0], "zebrafish"]],
    }
    texts = dict.fromkeys(("slug", "scan", "title_prefix"), "zebrafish")
    return graph | {
        "metadata": texts
        | {"prompt": PROMPT, "prompt_tokens": PROMPT.split(), "info": {"description": PROMPT}}
    }


@pytest.fixture
def author(tmp_path):
    def write(claims, seed=0):
        (tmp_path / "zebrafish.json").write_text(json.dumps(telling_graph(seed)))
        (tmp_path / "deltas.txt").write_text("measured\n")
        (tmp_path / "pairs.jsonl").write_text((json.dumps({"clean": PROMPT}) + "\n") * 40)
        inputs.write_table(tmp_path / "table.csv", inputs.table_rows(random.Random(seed), 40))
        (tmp_path / "claims.toml").write_text(claims)

    return write


FROM_GRAPH = (
    CLAIM + 'graph = "zebrafish.json"\ninhibition = "deltas.txt"\ninjection = "deltas.txt"\n'
)
FROM_TABLE = SCOPE + CLAIM + 'evidence = "table.csv"\n'


@given(st.integers(0, 2**32), st.sampled_from(["claims.toml", "zebrafish.json"]))
def test_a_packed_graph_hides_its_prompt_and_scores_the_same(cli, author, tmp_path, seed, source):
    author(FROM_GRAPH, seed)
    shutil.rmtree("out", ignore_errors=True)  # the last example's claim may have had another id
    done = cli("pack", source, "--out", "out")
    assert codes("out", strict=True) == (
        set() if source == "claims.toml" else {"CAUSAL_DELTA_REQUIRED"}
    )
    packed = everything_in(tmp_path / "out") + done.out
    assert "zebrafish" not in packed and not re.search(r"(?<![\da-f])987654(?![\da-f])", packed)
    before, after = cli(
        "score", "zebrafish.json", *tmp_path.glob("out/graphs/*"), "--format", "json"
    ).json["graphs"]
    for key in ("nodes", "links", "replacement_score", "completeness_score", "pinned"):
        assert after[key] == pytest.approx(before[key], abs=1e-11)


def test_a_public_prompt_keeps_the_graph_whole(cli, author, tmp_path):
    author(FROM_GRAPH)
    assert cli("pack", "claims.toml", "--out", "out", "--public-prompt").status == 0
    assert (tmp_path / "out/graphs/c.json").read_bytes() == (
        tmp_path / "zebrafish.json"
    ).read_bytes()


@pytest.mark.parametrize(
    "claims", [FROM_GRAPH, FROM_TABLE + 'inhibition = "deltas.txt"'], ids=["graph", "pairs"]
)
def test_a_copied_file_that_holds_the_prompt_is_refused(cli, author, tmp_path, claims):
    author(claims)
    (tmp_path / "deltas.txt").write_text(f"first\nprompt: {PROMPT}")
    assert "deltas.txt:2: holds a prompt" in cli("pack", "claims.toml", "--out", "out").err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "cause"), [(PROMPT, "holds a prompt"), ("/home/ada/run", "names a home folder")]
)
def test_private_text_in_a_copied_archive_is_refused(cli, author, tmp_path, text, cause):
    author(FROM_GRAPH)
    (tmp_path / "deltas.txt").write_bytes(zipped(f"<si><t>{text}</t></si>" * 9))
    assert f"deltas.txt: once unpacked, {cause}" in cli("pack", "claims.toml", "--out", "out").err
    assert not (tmp_path / "out").exists()


SPELLINGS = {
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32-le"),
    "xlsx": lambda text: zipped(f"<si><t>{html.escape(text, quote=False)}</t></si>"),
    "attribute": lambda text: f'<a title="{html.escape(text)}">'.encode(),
    "tags": lambda text: "".join(
        f"<span class=token>{html.escape(each)}</span>" for each in text
    ).encode(),
    "url": lambda text: f"https://example.org/?q={quote(text, safe='')}".encode(),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_private_text_is_refused_however_a_file_spells_it(cli, author, tmp_path, spell):
    prompt = "If Zoë's <dose> at Smith & Sons is > 5 then"
    author(FROM_TABLE + 'inhibition = "deltas.txt"')
    (tmp_path / "pairs.jsonl").write_text((json.dumps({"clean": prompt}) + "\n") * 40)
    for text, cause in ((prompt, "holds a prompt"), ("/home/ada/run", "names a home folder")):
        (tmp_path / "deltas.txt").write_bytes(spell(text))
        assert cause in cli("pack", "claims.toml", "--out", "out").err
        assert not (tmp_path / "out").exists()
    (tmp_path / "deltas.txt").write_bytes(spell("Zoë's & <other> results"))
    assert cli("pack", "claims.toml", "--out", "out").status == 0


def test_a_secret_is_never_copied(cli, author, tmp_path):
    author(FROM_GRAPH)
    (tmp_path / "deltas.txt").write_text(f"first\nkey = {TOKEN}")
    done = cli("pack", "claims.toml", "--out", "out")
    assert "deltas.txt:2: holds a secret" in done.err and TOKEN not in done.err
    assert not (tmp_path / "out").exists()


def test_a_table_packs_into_a_slice_with_its_prompts_withheld(cli, author, tmp_path):
    route = 'candidate = ["1.0"]\nreceivers = ["2.0"]\nrival = ["1.1"]\n'
    author(FROM_TABLE + route + 'level = "stable"')
    assert "CLAIM_LEVEL_OVERSTATED" in cli("pack", "claims.toml", "--out", "out").out
    author(FROM_TABLE + route + 'level = "mechanism slice"')
    assert cli("pack", "claims.toml", "--out", "out").status == 0
    (row,) = check("out", strict=True, min_level="slice")["rows"]
    assert (row["replay_id"], row["status"]) == ("c", "pass")
    assert "zebrafish" not in everything_in(tmp_path / "out")


def test_a_claim_frozen_beforehand_cannot_be_reworded(cli, author):
    claims = FROM_TABLE + "doses = [0.25, 0.5, 0.75]\n"
    author(claims)
    claims += cli("freeze", "claims.toml").out
    author(claims)
    assert cli("pack", "claims.toml", "--out", "out").status == 0
    author(claims.replace("It works", "It always works"))
    assert "CLAIM_CHANGED_AFTER_FREEZE" in cli("pack", "claims.toml", "--out", "out").out


def test_packing_again_keeps_what_it_did_not_write(cli, author, tmp_path):
    author(FROM_GRAPH)
    cli("pack", "claims.toml", "--out", "out")
    cli("sign", "out", "--decision", "approve", "--reviewer", "a")
    (tmp_path / "out/notes.txt").write_text("mine")
    author(FROM_TABLE)
    assert cli("pack", "claims.toml", "--out", "out").status == 0
    assert not [*tmp_path.glob("out/graphs/*")]
    assert (tmp_path / "out/notes.txt").read_text() == "mine" and len(
        [*tmp_path.glob("out/signoffs/*")]
    ) == 1


def test_a_foreign_folder_and_an_existing_claims_file_are_left_alone(cli, author, bundle, tmp_path):
    author(FROM_GRAPH)
    before = everything_in(tmp_path)
    assert "not made by `pack`" in cli("pack", "claims.toml", "--out", bundle).err
    assert "exists already" in cli("init").err
    assert everything_in(tmp_path) == before


def test_the_author_names_the_features(cli, author, tmp_path):
    pinned = telling_graph(0)["qParams"]["pinnedIds"][0]
    author(FROM_GRAPH + f'labels = {{ "{pinned}" = "a fish" }}')
    cli("pack", "claims.toml", "--out", "out")
    (claim,) = json.loads((tmp_path / "out" / CLAIMS).read_text())["claims"]
    nodes = json.loads((tmp_path / "out" / claim["graph"]).read_text())["nodes"]
    named = {node["node_id"]: node["clerp"] for node in nodes if node.get("clerp")}
    assert claim["labels"] == named and list(named.values()) == ["a fish"]


def test_a_summary_cannot_carry_a_level_or_stand_in_for_a_recomputation(cli, author, tmp_path):
    author(FROM_GRAPH + 'evidence = "summary.json"\nlevel = "contributor"')
    (tmp_path / "summary.json").write_text(
        '{"clean": 4, "corrupt": 0, "patch_candidate": 3, "ablate_candidate": 1}'
    )
    cli("pack", "claims.toml", "--out", "out")
    assert (
        codes("out") == {"CLAIM_LEVEL_OVERSTATED"}
        and check("out")["rows"][0]["level"] == "readable pattern"
    )
    put(tmp_path / "out" / CLAIMS, "claims/0/graph", "")
    assert "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED" in codes("out")


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        (
            FROM_GRAPH + 'evidnce = "x"',
            'claims.toml:7: claim 1: "evidnce" is not a known key; is it `evidence`?',
        ),
        (FROM_GRAPH + "candidate = [9.10]", "in quotes"),
        (FROM_GRAPH + 'level = "certain"', "a level is one of"),
        (FROM_GRAPH * 2, "two claims"),
        (FROM_GRAPH.replace('"c"', '"../c"'), "names files"),
        (FROM_GRAPH.replace("deltas", "absent"), "absent.txt: cannot be read"),
        (FROM_GRAPH.replace("deltas", "\\u0000"), "not a possible file name"),
        (CLAIM, "To measure it on a model, use `experiment run`"),
        ("id = ", "not valid TOML"),
        ("", "no [[claim]]"),
    ],
    ids=range(10),
)
def test_a_mistake_in_the_claims_is_named(cli, author, tmp_path, claims, cause):
    author(claims)
    done = cli("pack", "claims.toml", "--out", "out")
    assert done.status == 2 and cause in done.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(["<bos>", *("Ġ" + word for word in PROMPT.split())]),
        PROMPT.lower().removesuffix(" is"),
        '("The zebrafish "\n "of 987654 is")',
        "open('/home/ada/run')",
    ],
)
def test_a_respelt_prompt_or_a_home_folder_is_not_copied(cli, author, tmp_path, text):
    author(FROM_GRAPH)
    (tmp_path / "deltas.txt").write_text("see https://example.org/home/page/\n" + text)
    assert "deltas.txt:2: " in cli("pack", "claims.toml", "--out", "out").err


def test_the_name_of_an_intervention_file_is_withheld(cli, author, tmp_path):
    author(FROM_GRAPH.replace("deltas", "zebrafish"))
    (tmp_path / "zebrafish.txt").write_text("measured")
    assert cli("pack", "claims.toml", "--out", "out").status == 0
    assert "zebrafish" not in everything_in(tmp_path / "out")


def test_a_frozen_graph_claim_is_held_to_its_graph_and_its_words(cli, author, tmp_path):
    author(FROM_GRAPH)
    frozen = FROM_GRAPH + cli("freeze", "claims.toml").out
    for claims, seed, status in (
        (frozen, 1, 1),
        (frozen.replace("works", "fails"), 0, 1),
        (frozen, 0, 0),
    ):
        author(claims, seed)
        assert cli("pack", "claims.toml", "--out", "out").status == status


def test_an_input_inside_the_bundle_is_not_packed_over(cli, author, tmp_path):
    author(FROM_GRAPH)
    cli("pack", "claims.toml", "--out", "out")
    before = everything_in(tmp_path / "out")
    author(FROM_GRAPH.replace("zebrafish.json", "out/graphs/c.json"))
    assert "is an input" in cli("pack", "claims.toml", "--out", "out").err
    assert cli("pack", "out/graphs/c.json", "--out", "out").status == 2
    assert everything_in(tmp_path / "out") == before


def test_a_table_must_hold_the_public_pairs_that_are_not_excluded(cli, author, tmp_path):
    rows = list(inputs.table_rows(random.Random(0), 40))
    labels = [{key: row[key] for key in ("pair_id", "split")} for row in rows]
    texts = (
        {"clean": f"a{n}", "corrupt": f"b{n}", "answer": "a", "distractor": "b"} for n in range(40)
    )
    pairs = "".join(
        json.dumps(label | text) + "\n" for label, text in zip(labels, texts, strict=True)
    )
    nameless = [{key: value for key, value in row.items() if key != "pair_id"} for row in rows]
    for table, more, status in (
        (nameless, "", 0),
        (nameless[:-1], "", 1),
        (rows[:-1], "", 1),
        ([*rows[:-1], rows[-1] | {"split": "discovery"}], "", 1),
        ([*rows, rows[-1] | {"pair_id": "new"}], "", 1),
        (rows[:-1], 'exclusions = ["p39"]', 0),
        (rows[::2], "", 0),  # the holdout is yet to be measured
    ):
        author(FROM_TABLE.replace("[scope]", "[scope]\npairs_public = true") + more)
        (tmp_path / "pairs.jsonl").write_text(pairs)
        inputs.write_table(tmp_path / "table.csv", table)
        assert cli("pack", "claims.toml", "--out", "out").status == status
