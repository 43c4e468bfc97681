"""The shapes of keys and of home folders. Keys are built from pieces, so that no scanner finds one here."""

import base64
import random
import string

import pytest

from .support import TOKEN, check, codes, in_row
from .test_repacking import pack  # noqa: F401

URL_SAFE = string.ascii_letters + string.digits + "-_"


def noise(length, seed=0, alphabet=URL_SAFE):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def keys(seed):
    web_token = encoded('{"alg":"EdDSA"}') + f".eyJ{noise(300, seed)}.{noise(86, seed)}"
    return {
        "AQ." + noise(50, seed): "Google key",
        "ya29." + "c." + noise(200, seed): "Google key",
        "1//" + "0" + noise(98, seed): "Google key",
        "1\\/\\/" + "0" + noise(98, seed): "Google key",
        "ghs" + "_15368_" + web_token: "GitHub token",
        "hf_oauth" + "_" + web_token: "Hugging Face token",
        "hf_jwt" + "_" + web_token: "Hugging Face token",
        "hf_oauth" + "_" + noise(34, seed, string.ascii_letters): "Hugging Face token",
        "ABSK"
        + encoded("BedrockAPIKey-ab12-at-123456789012:" + noise(60, seed)): "Amazon Bedrock key",
        "bedrock-api"
        + "-key-"
        + encoded("bedrock.amazonaws.com/?" + noise(99, seed)): "Amazon Bedrock key",
        "glpat" + "-" + noise(20, seed): "GitLab token",
        "glpat" + "-" + noise(40, seed) + ".01.1a2b3c4d5": "GitLab token",
        "glrt" + "-t1_" + noise(20, seed): "GitLab token",
        "gldt" + "-" + noise(20, seed): "GitLab token",
    }


@pytest.mark.parametrize(("key", "kind"), keys(0).items(), ids=range(len(keys(0))))
def test_a_key_blocks_and_is_not_repeated(cli, bundle, key, kind):
    (bundle / "notes.txt").write_text(f'first\ntoken = "{key}"\n')
    done = cli("--check", bundle)
    assert done.status == 1 and f"notes.txt:2: this line holds a secret: {kind}" in done.out
    assert key[-12:] not in done.out + cli("score", key).err


def test_no_random_key_is_taken_for_a_placeholder(bundle):
    for seed in range(200):
        (bundle / f"{seed}.txt").write_text("\n".join(keys(seed)))
    assert len(check(bundle)["findings"]) == 200 * len(keys(0))


HARMLESS = [
    "hf_" + "x" * 34,
    "ghp_" + "X" * 36,
    "sk-" + "x" * 48,
    "sk-ant-" + "api03-your-key-goes-right-here",
    "sk-proj-" + "YOUR_OPENAI_API_KEY_HERE",
    "AKIA" + "IOSFODNN7EXAMPLE",
    "WANDB_API_KEY=" + "0" * 40,
    "glpat-" + "x" * 20,
    "glrt-detector-threshold-by-layer",
    "hf_oauth_expiration_minutes_for_this_space: 480",
    "ghs_hazard_statement_codes_by_compound_name",
    "FAQ." + noise(50),
    "Qk+1//" + "0" + noise(60, alphabet=string.ascii_letters),
]


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_a_placeholder_passes_and_hides_no_key_beside_it(bundle, text):
    in_row(bundle, "sufficiency_label", text)
    assert codes(bundle) == set()
    (bundle / "notes.txt").write_text(f"{text} {TOKEN}")
    assert codes(bundle) == {"SECRET_DETECTED"}


@pytest.mark.parametrize(
    "text",
    [
        "SYNTHETIC_" + "EXAMPLE_SENTINEL",
        "machine api.wandb.ai login example password " + "0a1b2c3d4e" * 4,
    ],
    ids=["sentinel", "netrc"],
)
def test_a_placeholder_word_outside_the_key_excuses_nothing(bundle, text):
    (bundle / "notes.txt").write_text(text)
    assert codes(bundle) == {"SECRET_DETECTED"}


@pytest.mark.parametrize(
    "path",
    [
        "/gpfs/lab/home/ada/run.pt",
        "/home2/ada/run.pt",
        "/cluster/homes/ada",
        "/home/ada",
        "/scratch/users/ada/run.pt",
        "/mnt/c/Users/Ada/run.pt",
        "/root/run.pt",
        "/root",
        "file:///export/home/ada/run.pt",
        "login:/export/home/ada/run.pt",
        r"\/export\/home\/ada\/run.pt",
        r"\\wsl$\Ubuntu\home\ada",
        "/lab (2)/zoë/run.pt",
        "/lab (2)/zoë",
    ],
)
def test_a_source_that_names_a_home_folder_is_not_packed(pack, tmp_path, monkeypatch, path):  # noqa: F811
    monkeypatch.setenv("HOME", "/lab (2)/zoë/")
    for line in (f"DATA = '{path}'", path):
        (tmp_path / "analysis.py").write_text(f"import os\n{line}\n")
        assert "analysis.py:2: names a home folder" in pack("a").err
        assert not (tmp_path / "out").exists()


def test_other_paths_are_packed(pack, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("HOME", str(tmp_path / "ada"))
    paths = [
        "https://example.org/lab/home/page/",
        "https://example.org/root/users/ada",
        "docs/home/index.md",
        "{out}/root/tree.json",
        "<root></root>",
        "/rooted/tree",
        "/usr/share/homework/one",
        str(tmp_path / "adam"),
    ]
    (tmp_path / "analysis.py").write_text("\n".join(paths))
    assert pack("a").status == 0


@pytest.mark.parametrize(
    "path", ["/home2/ada/run", "/root/run", "see\n/root/run", "/mnt/c/Users/Ada/run"]
)
def test_a_row_that_names_a_home_folder_blocks(bundle, path):
    in_row(bundle, "sufficiency_label", path)
    assert codes(bundle) == {"PRIVATE_OR_RAW_BODY_FORBIDDEN"}


def test_a_check_does_not_depend_on_whose_machine_it_runs_on(bundle, monkeypatch):
    in_row(bundle, "sufficiency_label", "/lab/ada/run")
    elsewhere = check(bundle)
    monkeypatch.setenv("HOME", "/lab/ada")
    assert check(bundle) == elsewhere and elsewhere["status"] == "pass"
