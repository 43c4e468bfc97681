"""Hostile files and a failing machine: no hang, no traceback and no pass."""

import os
import random
import resource
import signal
import subprocess
import time

import pytest

from benchmarks import inputs
from circuit_review.core import limits
from circuit_review.core.bundle.reader import Reader

from .support import (
    BUNDLES,
    COMMAND,
    MANIFEST,
    ROWS,
    check,
    codes,
    in_row,
    put,
    spawn,
    without_privileges,
)

ODD_ENTRIES = {
    "FIFO": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "link loop": lambda path: path.symlink_to(path.name),
    "dangling link": lambda path: path.symlink_to("absent"),
    "link outside": lambda path: path.symlink_to(BUNDLES / "toy" / ROWS),
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("kind", ODD_ENTRIES)
def test_an_odd_entry_blocks_and_an_odd_document_is_unusable(cli, bundle, kind):
    ODD_ENTRIES[kind](bundle / "odd")
    assert codes(bundle) == {"FILE_NOT_SCANNED"}
    (bundle / ROWS).unlink()
    ODD_ENTRIES[kind](bundle / ROWS)
    assert ROWS in (done := cli("--check", bundle)).out and done.status == 2


@pytest.mark.parametrize(
    "command", [["score"], ["passport"], ["freeze"], ["pack", "--out", "x"], ["--check"]]
)
@pytest.mark.parametrize("kind", list(ODD_ENTRIES)[:4])
def test_an_odd_file_is_refused_by_every_command(cli, tmp_path, command, kind):
    ODD_ENTRIES[kind](tmp_path / "odd.json")
    done = cli(*command, "odd.json")
    assert done.status == 2 and "odd.json" in done.out + done.err


def test_a_link_inside_counts_as_its_target_and_a_loop_of_folders_ends(cli, bundle):
    (bundle / "evidence/limits.txt").rename(bundle / "limits.txt")
    (bundle / "evidence/limits.txt").symlink_to("../limits.txt")
    (bundle.parent / "loop").symlink_to(".")
    assert cli("--check", "--strict").status == 0


def test_a_source_behind_a_link_outside_is_not_read(bundle, tmp_path):
    (bundle / "source_modules").rename(tmp_path / "elsewhere")
    (bundle / "source_modules").symlink_to(tmp_path / "elsewhere")
    assert "target_ref_outside_bundle" in str(check(bundle)["findings"])


def test_names_that_are_not_utf8(copy, tmp_path):
    bundle = copy("toy", os.fsdecode(b"caf\xe9"))
    for form in ("text", "json", "sarif", "junit", "github", "markdown"):
        assert spawn("--check", "--format", form).status == 0
    (bundle / os.fsdecode(b"\xff.txt")).touch()
    assert "not UTF-8" in spawn("--check").out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("[]", "not a JSON object"),
        ('{"a": 1,\n"a": 2}', 'json:2: the key "a" is repeated'),
        ('{"a":' + "[" * 100_000, "nests deeper"),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"a": ' + "9" * 100_000 + "}", "not valid JSON"),
        ('{"a": "\udce9"}', "not valid JSON"),
    ],
    ids=range(7),
)
def test_an_unusable_document_names_its_cause(cli, bundle, text, cause):
    (bundle / ROWS).write_text(text, errors="surrogateescape")
    done = cli("--check", bundle)
    assert done.status == 2 and cause in done.out


def test_unreadable_files_and_folders(bundle):
    for name, status in (("evidence/limits.txt", 1), ("evidence", 1), (ROWS, 2), (".", 2)):
        (bundle / name).chmod(0)
        done = spawn("--check", bundle.parent, prefix=without_privileges())
        (bundle / name).chmod(0o700)
        assert done.status == status and "permission denied" in done.out


def test_a_file_that_changes_during_the_check(bundle, monkeypatch):
    read_rest = Reader.read_rest

    def meddle(reader):
        in_row(bundle, "release_authorized", True)
        read_rest(reader)

    monkeypatch.setattr(Reader, "read_rest", meddle)
    assert "changed during the check" in check(bundle)["findings"][0]["message"]


def test_a_cache_that_is_read_only_or_full_costs_nothing(bundle, home):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    assert spawn("--check", bundle, preexec_fn=no_room).status == 0
    assert not [path for path in home.rglob("*") if path.is_file()]
    assert (
        "cannot be written"
        in (done := spawn("--check", bundle, "--out", "out", preexec_fn=no_room)).err
        and done.status == 2
    )
    (home / ".cache").chmod(0)
    assert spawn("--check", bundle, prefix=without_privileges()).status == 0


def test_a_closed_pipe_and_a_full_output(bundle):
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run([COMMAND, "--check", bundle], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (done.returncode, done.stderr) == (141, b"")
    assert spawn("--check", bundle, preexec_fn=lambda: os.close(1)).status == 2


def test_ctrl_c(bundle, tmp_path):
    for number in range(40):
        inputs.bundle(large := tmp_path / f"z{number}", random.Random(0))
        with (large / "sparse").open("wb") as file:
            file.truncate(limits.GIB)
    process = subprocess.Popen(
        [COMMAND, "--check", "--out", tmp_path / ".out"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job inherits "ignore"
    )
    while not (tmp_path / ".out/toy").exists():
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=30)[1] == b"circuit-review: interrupted\n"
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("name", "size", "command"),
    [
        (f"toy/{ROWS}", limits.DOCUMENT_BYTES, ["--check", "toy"]),
        ("toy/weights.bin", limits.BUNDLE_BYTES, ["--check", "toy"]),
        ("graph.json", limits.GRAPH_BYTES, ["score", "graph.json"]),
        ("table.csv", limits.DOCUMENT_BYTES, ["passport", "table.csv"]),
    ],
)
def test_a_file_past_its_limit_is_refused_unread(bundle, tmp_path, name, size, command):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size + 1)
    done = spawn(*command, preexec_fn=capped)
    assert done.status == 2 and "past the limit" in done.out + done.err


def test_too_many_rows_are_refused_under_a_cap(bundle):
    put(bundle / ROWS, "attribution_replays", [{}] * (limits.ROWS + 1))
    assert "past the limit of 100,000" in spawn("--check", bundle, preexec_fn=capped).out


def test_the_other_counts_have_limits(cli, bundle, tmp_path, monkeypatch):
    for name in ("FILES", "LINKS", "COLUMNS"):
        monkeypatch.setattr(limits, name, 5)
    graph, table = next(BUNDLES.glob("syn*/graphs/*")), next(BUNDLES.glob("gpt2*/evidence/*"))
    for done in (cli("--check", bundle), cli("score", graph), cli("passport", table)):
        assert done.status == 2 and "limit of" in done.out + done.err


def test_nothing_in_a_bundle_is_run(bundle, tmp_path):
    for name in ("json.py", "sitecustomize.py", "jiter.py"):
        (bundle / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    put(bundle / MANIFEST, "modules/0/module_id", "json")
    assert spawn("--check", cwd=bundle).status == 0
    assert not (tmp_path / "ran").exists()


def test_a_link_to_a_missing_bundle_is_not_passed_over(cli, bundle, tmp_path):
    (queue := tmp_path / "queue").mkdir()
    (queue / "present").symlink_to(bundle)
    assert cli("--check", queue).status == 0
    (queue / "unmounted").symlink_to(tmp_path / "disk/bundle")
    assert "unmounted" in (done := cli("--check", queue)).out and done.status == 2
