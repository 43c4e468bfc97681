import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.cli.formats import FORMATS
from circuit_review.core.evidence.graphs.reader import load_graph

from .screens import every_tab, every_view
from .support import (
    CATALOG,
    TOKEN,
    check,
    codes,
    edit,
    everything_in,
    example_documents,
    in_row,
    places,
    put,
    put_in,
    records,
)

FILLER = "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6nP9rS2tU"
SECRETS = {
    "sentinel": "SYNTHETIC_" + "PROMPT_SENTINEL",
    "Hugging Face token": TOKEN,
    "Anthropic key": "sk-" + "ant-api03-" + FILLER,
    "OpenAI key": "sk-" + "proj-" + FILLER,
    "Weights & Biases key": "WANDB_API_KEY=" + "0a1b2c3d4e" * 4,
    "GitHub token": "ghp" + "_" + FILLER[:36],
    "AWS key": "AKIA" + "Q7R2M4X9T1B6C3D8",
    "Google key": "AIza" + FILLER[:35],
    "private key": "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_in_an_unlisted_file_is_reported_by_line_and_kind(bundle, kind, encoding):
    (bundle / "notes.txt").write_text(f"one\ntwo\nkey: {SECRETS[kind]}\n", encoding)
    (finding,) = check(bundle)["findings"]
    assert (finding["file"], finding["line"]) == ("notes.txt", 3)
    assert finding["message"].endswith(kind)


@pytest.mark.parametrize(
    "text",
    [
        "\\u0068" + TOKEN[1:],
        "line\\n" + TOKEN,
        "aws_secret_access_key = " + FILLER[:20] + "\\/" + FILLER[:19],
        *(" " * (65_536 - back) + TOKEN for back in (1, 20, 38)),
    ],
    ids=range(6),
)
def test_a_secret_is_found_behind_escapes_and_across_chunks(bundle, text):
    (bundle / "notes.txt").write_text(text)
    assert codes(bundle) == {"SECRET_DETECTED"}


@pytest.mark.parametrize(
    "key",
    [
        *SECRETS.values(),
        "sk-" + "qwhzkdmrtplcbnvj",
        "SecretAccessKey=" + "/".join([FILLER[:13], FILLER[13:26], FILLER[26:38]]),
    ],
    ids=range(len(SECRETS) + 2),
)
def test_a_key_typed_as_a_path_is_not_repeated(cli, key):
    done = cli("--check", key)
    assert done.status == 2 and "[redacted]" in done.err
    assert key[-12:] not in done.out + done.err


def test_ordinary_text_is_no_secret(bundle):
    (bundle / "notes.txt").write_text(
        "task-specific-fine-tuning-results hf_hub_download sk-learn commit " + "0a1b2" * 8
    )
    assert codes(bundle) == set()


@pytest.mark.parametrize("name", ["signoffs/note.txt", ".git/config", ".DS_Store"])
def test_the_cache_does_not_hide_a_secret_outside_the_digest(cli, bundle, name):
    assert cli("--check", bundle).status == 0
    (bundle / name).parent.mkdir(exist_ok=True)
    (bundle / name).write_text(TOKEN)
    assert cli("--check", bundle).status == 1


def test_a_secret_in_a_files_name_blocks_and_is_not_repeated(cli, bundle):
    (bundle / f"{TOKEN}.txt").touch()
    done = cli("--check", bundle, "--format", "json")
    assert done.status == 1 and TOKEN not in done.out


@given(example_documents, st.data())
def test_a_secret_in_any_string_reaches_no_output(cli, copy, home, tmp_path, example, data):
    name, file = example
    bundle = copy(name)

    def plant(document):
        texts = [(place, value) for place, value in places(document) if isinstance(value, str)]
        place, value = data.draw(st.sampled_from(texts or [(("note",), "")]))
        if data.draw(st.booleans()) or isinstance(place[-1], int):
            put_in(document, place, f"{value} {TOKEN}")
        else:
            put_in(document, (*place[:-1], TOKEN), value)

    edit(bundle / file, plant)
    runs = [
        cli("--check", bundle, "--format", form, "--strict", "--out", "out") for form in FORMATS
    ]
    assert {done.status for done in runs} == {1}
    runs += [
        cli("passport", bundle),
        cli("sign", bundle, "--decision", "reject", "--reviewer", "r", "--note", "no"),
    ]
    payloads = json.dumps(records(bundle / "signoffs"))
    seen = repr(runs) + payloads + everything_in(tmp_path / "out", home) + every_tab(bundle)
    assert TOKEN[3:15] not in seen
    shutil.rmtree(tmp_path / "out")


@pytest.mark.parametrize(
    "place",
    ["replay_id", "toy_prompt_ref", "graph_edges/0/target", "sparse_feature_ids/0", "prompt_body"],
)
def test_a_home_folder_is_not_repeated(cli, bundle, place):
    in_row(bundle, place, "/home/ada/unpublished")
    assert "unpublished" not in repr(
        [cli("--check", bundle, "--strict", "--format", form) for form in FORMATS]
    ) + every_tab(bundle)


def test_the_text_of_a_row_that_admits_to_private_material_is_withheld(bundle):
    for field, value in {
        "proprietary_prompt_exported": True,
        "prompt": "unpublished",
        "sufficiency_label": "unpublished",
    }.items():
        in_row(bundle, field, value)
    assert "unpublished" not in every_tab(bundle)


@given(st.integers(0, 72), st.integers(0, 5), st.sampled_from(["AWS key", "Hugging Face token"]))
def test_a_secret_in_a_table_reaches_no_output(cli, copy, line, column, kind):
    path = (bundle := copy("gpt2-ioi")) / "evidence/two-queries.csv"
    cells = [text.split(",") for text in path.read_text().splitlines()]
    cells[line * (line % 2)][column] = SECRETS[kind]  # half of them in the header
    path.write_text("\n".join(map(",".join, cells)))
    seen = repr([cli("--check", bundle, "--format", "json"), cli("passport", path)]) + every_tab(
        bundle
    )
    assert "SECRET_DETECTED" in seen and SECRETS[kind][4:14].lower() not in seen.lower()


@given(st.data())
def test_a_secret_in_a_graph_reaches_no_output(cli, copy, data):
    (path,) = (bundle := copy("synthetic-graph")).glob("graphs/*")
    texts = sorted(
        {value for _, value in places(json.loads(path.read_text())) if isinstance(value, str)}
    )
    path.write_text(
        path.read_text().replace(json.dumps(data.draw(st.sampled_from(texts))), f'"{TOKEN}"')
    )
    scored = cli("score", path)
    seen = repr([scored, cli("--check", bundle, "--format", "json")]) + every_tab(bundle)
    assert TOKEN[3:12] not in seen + ("" if scored.status else every_view(load_graph(str(path))))


def test_an_inline_prompt_is_not_shown(bundle):
    in_row(bundle, "prompt_body", {"text": "unpublished"})
    assert "unpublished" not in every_tab(bundle)


@pytest.mark.parametrize("form", FORMATS)
def test_control_characters_reach_no_output(cli, bundle, form):
    hostile = "a\x1b]0;title\x07\u202e\r\n::error::b\x9b"
    in_row(bundle, "replay_id", hostile)
    put(bundle / CATALOG, "features/1/public_label", hostile)
    text = cli("--check", bundle, "--format", form).out + every_tab(bundle)
    assert all(character.isprintable() for character in text.replace("\n", ""))
    assert not any(line.lstrip().startswith("::error::") for line in text.splitlines())
