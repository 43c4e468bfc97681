import hashlib
import json
import os
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from circuit_review.cli.commands import COMMANDS
from circuit_review.cli.formats import FORMATS
from circuit_review.core import api

from .support import BUNDLES, ROWS, check, everything_in, in_row, spawn


class TextFile(SingleFileSnapshotExtension):
    _file_extension, _write_mode = "txt", WriteMode.TEXT


@pytest.mark.parametrize("form", FORMATS)
def test_each_format_byte_for_byte(cli, copy, snapshot, form):
    copy("broken-path", "bundles/broken")
    copy("synthetic-graph", "bundles/graph")
    (copy("toy", "bundles/unusable") / ROWS).write_text("{\n,")
    done = cli("--check", "bundles", "--format", form)
    assert done.status == 2
    assert done.out == snapshot(extension_class=TextFile)


def test_the_exit_status_is_the_worst(cli, tmp_path):
    assert cli("--check", BUNDLES / "toy").status == 0
    assert cli("--check", BUNDLES).status == 1
    assert cli("--check", BUNDLES, "absent").status == 2
    assert "holds no bundle" in (done := cli("--check", tmp_path)).out and done.status == 2


def test_a_file_of_a_bundle_stands_for_it_and_a_bundle_is_checked_once(cli, bundle):
    assert len(cli("--check", bundle / ROWS, bundle, ".", "--format", "json").json["bundles"]) == 1


def test_many_bundles_give_the_same_report_in_workers(cli, copy, monkeypatch):
    for number in range(6):
        copy(("toy", "broken-path")[number % 2], f"many/{number}")
    alone = cli("--check", "many", "--no-cache", "--format", "json")
    monkeypatch.setattr("circuit_review.core.workers._POOL_PAYS_FROM_SECONDS", 0)
    monkeypatch.setattr("circuit_review.core.workers.core_count", lambda: 2)
    assert cli("--check", "many", "--no-cache", "--format", "json", "--out", "out") == alone


def test_annotations_are_relative_to_the_repository_and_escaped(cli, copy, tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    bundle = copy("toy", "deep/a,b: 5%")
    in_row(bundle, "graph_edges/2/target", "[x](y) {0} 9%")
    monkeypatch.chdir(bundle)
    github = cli("--check", "--format", "github").out
    assert github.startswith(f"::error file=deep/a%2Cb%3A 5%25/{ROWS},line=") and "9%25" in github
    (result,) = cli("--check", "--format", "sarif").json["runs"][0]["results"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == f"deep/a%2Cb%3A%205%25/{ROWS}"
    )
    assert r"\[x\](y) {{0}}" in result["message"]["text"]


def test_junit_cases_have_distinct_names_and_markdown_keeps_ids_as_text(cli, bundle):
    for row in (0, 1):
        in_row(bundle, "replay_id", "a|`b` <img> @c", row)
    cases = list(
        ElementTree.fromstring(cli("--check", bundle, "--format", "junit").out).iter("testcase")
    )
    assert len({case.get("name") for case in cases}) == len(cases) == 7
    assert "REPLAY_ID_DUPLICATE" in cases[2].find("failure").text
    assert r"| `` a\|`b` <img> @c `` |" in cli("--check", bundle, "--format", "markdown").out


def test_receipts_are_the_same_anywhere_and_vouch_for_each_other(cli, copy, tmp_path):
    copy("gpt2-ioi", "all/one"), copy("gpt2-ioi", "all/deeper/two")
    before = everything_in(tmp_path / "all")
    assert cli("--check", "all", "--out", "out").status == 0
    assert everything_in(tmp_path / "all") == before
    one, two = (
        {path.name: path.read_bytes() for path in (tmp_path / "out" / n).iterdir()}
        for n in ("one", "deeper/two")
    )
    assert one == two
    digests = {
        name: "sha256:" + hashlib.sha256(one[name]).hexdigest()
        for name in ("result.json", "board.json")
    }
    assert json.loads(one["validation.json"])["receipts"] == digests
    levels = Counter(row["level"] for row in json.loads(one["result.json"])["rows"])
    assert json.loads(one["board.json"])["rows_by_level"] == levels and levels.total() == 5


def test_receipts_are_never_written_into_a_bundle(cli, bundle):
    assert cli("--check", bundle, "--out", bundle / "out").status == 2
    assert cli("--check", ".", "--out", ".").status == 2
    with pytest.raises(api.ReviewError):
        api.run(bundle, bundle)
    assert not [*bundle.rglob("result.json")]


def test_the_card_is_the_result_without_its_bulk(cli, bundle):
    (card,) = cli("--check", bundle, "--card", "--no-cache").json["bundles"]
    assert card == api.result_card(check(bundle))
    assert check(bundle).keys() - card.keys() == {*api.CARD_OMITTED_FULL_PAYLOAD_KEYS}


def test_the_digest_is_as_documented_and_ignores_litter(bundle):
    files = sorted(
        (str(path.relative_to(bundle)), path.read_bytes())
        for path in bundle.rglob("*")
        if path.is_file()
    )
    listing = "".join(
        f"{name}\0sha256:{hashlib.sha256(data).hexdigest()}\n" for name, data in files
    )
    (bundle / "evidence/.DS_Store").touch()
    assert (
        check(bundle)["bundle_digest"] == "sha256:" + hashlib.sha256(listing.encode()).hexdigest()
    )


@pytest.mark.parametrize("name", ["broken-path", "gpt2-ioi", "synthetic-graph"])
def test_the_cache_gives_the_same_result(copy, name):
    first, second = (api.run_attribution_bundle(copy(name)) for _ in range(2))
    assert not first["receipt_reused"] and second == first | {"receipt_reused": True}


def test_the_cache_misses_on_other_bytes_other_options_or_damage(bundle, home):
    api.run_attribution_bundle(bundle)
    (entry,) = (home / ".cache/circuit-review/reviews").iterdir()
    assert not api.run_attribution_bundle(bundle, strict=True)["receipt_reused"]
    entry.write_bytes(entry.read_bytes().replace(b"token-1", b"token-9"))
    assert not api.run_attribution_bundle(bundle)["receipt_reused"]
    source = bundle / "source_modules/toy_analysis.py"
    stamp = source.stat()
    source.write_bytes(source.read_bytes().replace(b"tanh", b"sinh"))
    os.utime(source, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert api.run_attribution_bundle(bundle)["status"] == "blocked"


@pytest.mark.parametrize(("name", "allowed"), [("toy", set()), ("gpt2-ioi", {"numpy", "msgspec"})])
def test_the_check_imports_nothing_heavy(name, allowed):
    code = "import sys; from circuit_review.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", code, "--check", BUNDLES / name], text=True
    ).split()
    assert {*modules} & {"textual", "rich", "numpy", "msgspec", "torch", "transformers"} == allowed


@pytest.mark.parametrize("command", [(), *((name,) for name in COMMANDS)])
def test_every_command_has_help_with_an_example(cli, command):
    done = cli(*command, "--help")
    assert done.status == 0 and f"examples:\n  {' '.join(('circuit-review', *command))}" in done.out


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["verfy", "toy"], "did you mean verify?"),
        (["--check", "tyo"], "did you mean toy?"),
        (["--check", "--stict"], "did you mean --strict?"),
        (["explain", "graph_path_requird"], "did you mean GRAPH_PATH_REQUIRED?"),
        (["--check", "--min-level", "mechanism"], "a level is one of"),
        (["--check", "--allowed-signers", "x"], "use `circuit-review verify`"),
        (["--check", ""], "empty"),
        (["verify", "toy", "--allowed-signers", "x", "--approvals", "0"], "1 or more"),
    ],
)
def test_a_slip_gets_a_useful_answer(cli, bundle, arguments, hint):
    done = cli(*arguments)
    assert done.status == 2 and hint in done.err


def test_with_no_terminal_the_console_prints_the_check_and_says_so(cli):
    done = cli(BUNDLES / "broken-path", "--no-cache")
    assert (done.status, done.out) == cli("--check", BUNDLES / "broken-path", "--no-cache")[:2]
    assert "no terminal" in done.err
    assert "9 bundles: 5 blocked, 4 pass" in cli("--demo").out
    assert cli("--check", BUNDLES, "--ascii").out.isascii()


def test_a_bundle_inside_a_bundle_is_checked_too(cli, copy, bundle):
    (bundle / "evidence" / ROWS).write_text("one such file is not a bundle")
    assert cli("--check", bundle).status == 0
    copy("broken-path", "toy/inner")
    assert cli("--check", bundle).status == 1


def test_workers_stop_in_silence(copy):
    for number in range(400):
        copy("toy", f"many/{number}")
    assert spawn("--check", "many", "--no-cache", "--out", "out")[::2] == (0, "")
