"""With private prompts, a bundle and its receipts hold only what is known to be safe."""

import json
from pathlib import Path

import pytest

from circuit_review.cli.formats import FORMATS

from . import authors
from .authors import PROMPT_FILES, write_claim, write_prompts, write_table
from .support import TOKEN, everything_in


@pytest.fixture
def pack(cli):
    return lambda *arguments, **keys: cli("pack", write_claim(*arguments, **keys), "--out", "out")


def assert_refused(done, cause):
    assert done.status == 2 and cause in done.err, done
    assert not Path("out").exists()


def reports(cli):
    """Every report of the packed bundle, and its receipts."""
    runs = [cli("--check", "out", "--format", form, "--out", "receipts") for form in FORMATS]
    return repr(runs) + everything_in(Path("receipts"))


@pytest.mark.parametrize("side", ["clean", "corrupt"])
@pytest.mark.parametrize("name", PROMPT_FILES)
def test_a_source_that_holds_a_prompt_is_refused_whatever_the_prompt_format(pack, name, side):
    pairs = authors.pairs_of(authors.rows())
    Path("run.py").write_text(f"import torch\nTEXT = {pairs[17][side]!r}\n")
    scope, table = {"pairs": write_prompts(pairs, name)}, write_table(authors.rows())
    assert_refused(pack(scope, ["run.py"], evidence=table), "run.py:2: holds a prompt")
    assert pack(scope | {"pairs_public": True}, ["run.py"], evidence=table).status == 0


def test_prompts_of_token_ids_are_guarded_too(pack):
    ids = [464, 21830, 11084, 287, 262, 6873]
    Path("run.py").write_text(f"IDS = {ids}\n")
    scope = {"pairs": write_prompts([{"clean": ids}])}
    done = pack(scope, ["run.py"], evidence=write_table(authors.rows()))
    assert_refused(done, "holds a prompt")


@pytest.mark.parametrize(
    "text",
    [
        "The zebrafish swims to the\nThe goldfinch flies to the\n",
        "text,label\nThe zebrafish swims to the,reef\n",
        '{"prompt": "The zebrafish swims to the"}\n',
        '{"clean": [{"role": "user", "content": "The zebrafish swims to the"}]}\n',
        '["The zebrafish swims to the"]',
        "PAR1",
        "",
    ],
    ids=["plain", "other columns", "other keys", "messages", "texts", "parquet", "empty"],
)
def test_prompts_that_cannot_be_read_are_never_taken_as_none(pack, text):
    Path("prompts.dat").write_text(text)
    done = pack({"pairs": "prompts.dat"}, evidence=write_table(authors.rows()))
    assert_refused(done, "prompts.dat")
    assert "zebrafish" not in done.err


@pytest.mark.parametrize(
    "template",
    [
        "<bos><start_of_turn>user\n{}<end_of_turn>\n<start_of_turn>model\nThe answer is",
        "<|im_start|>system\nYou are a careful and helpful assistant.<|im_end|>\n"
        "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n",
        "<s>[INST] {} [/INST] Certainly, here is what I know about that",
        "System: You are a careful and helpful assistant.\nUser: {}\nAssistant:",
    ],
    ids=["Gemma", "ChatML", "Llama 2", "plain"],
)
@pytest.mark.parametrize("source", ["graph", "pairs"])
def test_one_turn_of_a_chat_is_a_prompt(pack, template, source):
    turn = "Is Ada Quill ill?"
    Path("run.py").write_text(f"ask({turn!r})\n")
    if source == "graph":
        graph = authors.write_graph(prompt=template.format(turn))
        done = pack({}, ["run.py"], graph=graph, **authors.write_interventions())
    else:
        scope = {"pairs": write_prompts([{"clean": template.format(turn)}])}
        done = pack(scope, ["run.py"], evidence=write_table(authors.rows()))
    assert_refused(done, "run.py:1: holds a prompt")


@pytest.mark.parametrize(
    "path",
    [
        "/data/home/ada/run",
        "/home2/ada/run",
        "/mnt/c/Users/ada/run",
        "/root/run",
        "C:\\Users\\ada\\run",
        "{home}/run",
    ],
)
def test_a_home_folder_under_any_root_is_refused(pack, home, path):
    Path("run.py").write_text(f"CACHE = r'{path.format(home=home)}'\n")
    done = pack({}, ["run.py"], evidence=write_table(authors.rows()))
    assert_refused(done, "run.py:1: names a home folder")


@pytest.mark.parametrize("key", ["model", "transcoders"])
def test_a_folder_in_a_home_is_packed_under_its_last_name(pack, key):
    assert pack({key: "/home/quill/tiny"}, evidence=write_table(authors.rows())).status == 0
    seen = everything_in(Path("out"))
    assert "quill" not in seen and f'"{key}": "tiny"' in seen


def test_one_prompt_among_very_many_is_found_on_its_line(pack):
    table = authors.rows(400)
    pairs = authors.pairs_of(table)
    scope = {"pairs": write_prompts(pairs)}
    Path("run.py").write_text(f"# The zebrafish in\n\nask({pairs[317]['corrupt']!r})")
    assert_refused(pack(scope, ["run.py"], evidence=write_table(table)), "run.py:3: holds a prompt")
    Path("run.py").write_text("# The zebrafish in\n")
    assert pack(scope, ["run.py"], evidence="table.csv").status == 0


def test_public_prompts_may_name_a_home_folder_and_their_labels_may_not(pack):
    table = write_table(authors.rows())
    scope = {"pairs": "pairs.jsonl", "pairs_public": True}
    pairs = authors.pairs_of(authors.rows())
    write_prompts([pairs[0], pairs[1] | {"file": "/home/ada/run"}, *pairs[2:]])
    assert_refused(pack(scope, evidence=table), "pairs.jsonl:2: names a home folder")
    write_prompts([pairs[0] | {"clean": "cd /home/user/src && make"}, *pairs[1:]])
    assert pack(scope, evidence=table).status == 0


def labelled_rows():
    return [
        row
        | {
            "pair_id": f"quill-{number}",
            "template": f"quill{number // 2 % 2}",
            "seed": "quill",
            "quill's ward": ("Quill East", "Quill West")[number // 4 % 2],
            "file": f"/srv/quill/{number}",
            "prompt_clean": f"The zebrafish in tank {number} swims to the",
        }
        for number, row in enumerate(authors.rows())
    ]


@pytest.mark.parametrize("names_prompts", [False, True])
def test_ids_labels_and_their_titles_are_numbered(cli, pack, names_prompts):
    table = labelled_rows()
    scope = {"pairs": write_prompts(authors.pairs_of(table))} if names_prompts else {}
    assert pack(scope, evidence=write_table(table)).status == 0
    seen = (everything_in(Path("out")) + reports(cli)).lower()
    assert "quill" not in seen and "zebrafish" not in seen
    alone = cli("passport", "table.csv", "--format", "json").json
    packed = cli("passport", "out", "--row", "c", "--format", "json").json
    assert packed["figures"] == alone["figures"]
    assert sorted(map(len, packed["groups"].values())) == [1, 2, 2]


@pytest.mark.parametrize(
    ("column", "cell"),
    [("Quill's Ward", "Quill East"), ("template", "quill1"), ("pair_id", "quill-3")],
)
def test_a_listed_label_reaches_the_table_but_no_receipt(cli, pack, column, cell):
    assert pack({"public_labels": [column]}, evidence=write_table(labelled_rows())).status == 0
    table = Path("out/evidence/c.csv").read_text()
    assert cell in table and "/srv/quill" not in table
    assert "quill" not in reports(cli).lower()


def test_a_receipt_does_not_name_an_excluded_private_pair(cli, pack):
    assert pack(evidence=write_table(labelled_rows()), exclusions=["quill-3"]).status == 0
    seen = reports(cli)
    assert "quill" not in seen and "1 pair" in seen


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("The zebrafish in tank 3 swims to the", "holds a prompt"),
        ("/home/ada/run", "names a home folder"),
        (TOKEN, "holds a secret"),
    ],
    ids=["prompt", "home", "secret"],
)
def test_a_listed_label_is_still_guarded(pack, cell, cause):
    table = [row | {"note": cell} for row in authors.rows()]
    scope = {"pairs": write_prompts(authors.pairs_of(table)), "public_labels": ["note"]}
    assert_refused(pack(scope, evidence=write_table(table)), cause)


def test_extra_keys_of_a_result_are_not_published(cli, pack):
    extra = {"patient": "Ada Quill", "Quill": 3, "top_tokens": [" quill"]}
    summary = {"clean": 4, "corrupt": 0, "patch_candidate": 3, "ablate_candidate": 1}
    Path("summary.json").write_text(json.dumps(summary | extra))
    results = authors.write_interventions({"target": " reef", "logit_change": -2} | extra)
    assert pack(graph=authors.write_graph(), evidence="summary.json", **results).status == 0
    seen = (everything_in(Path("out")) + reports(cli)).lower()
    assert "quill" not in seen and "reef" not in seen


@pytest.mark.parametrize("has_graph", [True, False])
@pytest.mark.parametrize(
    "result",
    ["With it off, Ada Quill fell by 3.", "token,change\nQuill,-3\n", {"delta": {"Quill": -3}}],
    ids=["text", "table", "other keys"],
)
def test_an_intervention_in_another_form_is_copied_only_if_public(cli, pack, result, has_graph):
    cited = {"graph": authors.write_graph()} if has_graph else {}
    results = authors.write_interventions(result, {"logit_change": 1, "note": "Quill"})
    assert pack(evidence=write_table(authors.rows()), **cited, **results).status == 0
    assert "quill" not in (everything_in(Path("out")) + reports(cli)).lower()
    assert '"logit_change": 1' in Path("out/interventions/c.injection.json").read_text()

    assert cli("pack", "claims.toml", "--out", "public", "--public-prompt").status == 0
    copied = Path("public/interventions/c.inhibition.json")
    assert copied.read_bytes() == Path("inhibition.json").read_bytes()


@pytest.mark.parametrize("key", ["wording", "limits"])
def test_a_prompt_in_a_claims_own_words_is_refused(pack, key):
    pairs = authors.pairs_of(authors.rows())
    words = {key: f"As in: {pairs[0]['clean']}"}
    done = pack({"pairs": write_prompts(pairs)}, evidence=write_table(authors.rows()), **words)
    assert_refused(done, "holds a prompt")


@pytest.mark.parametrize("name", ["pairs.csv", "pairs.jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_private_prompts_that_are_put_in_the_bundle_block_it(cli, pack, name, encoding):
    prompts = write_prompts(authors.pairs_of(authors.rows()), name)
    claim = {"scope": {"pairs": prompts}, "evidence": write_table(authors.rows())}
    assert pack(**claim).status == 0
    Path("out/notes.txt").write_text("Nothing private.\n")
    assert pack(**claim).status == 0
    Path("out", name).write_text(Path(name).read_text(), encoding, newline="\r\n")
    checked = cli("--check", "out")
    assert checked.status == 1 and f"PRIVATE_PROMPTS_INCLUDED out/{name}" in checked.out
    assert pack(**claim | {"scope": {"pairs": prompts, "pairs_public": True}}).status == 0


def test_pack_does_not_leave_a_private_prompt_in_its_folder(pack):
    pairs = authors.pairs_of(authors.rows())
    claim = {"scope": {"pairs": write_prompts(pairs)}, "evidence": write_table(authors.rows())}
    assert pack(**claim).status == 0
    Path("out/run.log").write_text(f"loading\nworst pair: {pairs[3]['clean']}\n")
    done = pack(**claim)
    assert done.status == 2 and "out/run.log:2: holds a private prompt" in done.err


def test_a_prompt_that_serves_as_a_pair_id_is_not_repeated(cli, pack):
    pairs = authors.pairs_of(authors.rows())
    table = [
        row | {"pair_id": pair["clean"]} for row, pair in zip(authors.rows(), pairs, strict=True)
    ]
    scope = {"pairs": write_prompts([pair | {"pair_id": pair["clean"]} for pair in pairs[1:]])}
    runs = [
        cli("passport", write_table(table)),
        pack(scope, evidence="table.csv"),
        pack(scope, evidence="table.csv", exclusions=["The zebrafish that is in no tank"]),
    ]
    assert [done.status for done in runs] == [0, 2, 2]
    assert "zebrafish" not in repr(runs)
