"""Every format tells the claim, its level, its colour and the rejections that stand."""

import json
import subprocess
import sys
from random import Random
from xml.etree import ElementTree

import pytest

from benchmarks import inputs
from circuit_review.cli.formats import FORMATS
from circuit_review.core.gates.options import Options
from circuit_review.core.signoff.record import Decision
from circuit_review.core.signoff.reply import ReplyRequest, write_reply
from circuit_review.core.signoff.sign import Request, sign_bundle
from circuit_review.core.signoff.store import Store

from .support import BUNDLES, CLAIMS, put


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("name", "wording", "level", "status"),
    [
        ("gpt2-26-heads", "26 attention heads are enough", "mechanism slice", 0),
        ("gpt2-wrong-claim", "also copy the indirect object", "not supported", 1),
        ("synthetic-graph", "Three invented features", "no evidence", 0),
    ],
)
def test_the_wording_and_the_level_are_in_every_format(cli, form, name, wording, level, status):
    done = cli("--check", BUNDLES / name, "--format", form)
    assert done.status == status and wording in done.out and level in done.out
    for line in done.out.splitlines():
        if line.startswith(("::", "PASS", "BLOCKED")):
            assert level in line


@pytest.fixture
def control(cli, tmp_path):
    """A bundle that passes, because its one claim is declared to have no support."""
    claims = inputs.claims_file(tmp_path / "author", Random(0), 1)
    with claims.open("a") as file:
        file.write('effect = "suppresses"\nlevel = "readable pattern"\n')
    assert cli("pack", claims, "--out", "control").status == 0
    return tmp_path / "control"


@pytest.mark.parametrize(
    ("name", "colour", "annotation", "junit", "dot"),
    [
        ("gpt2-26-heads", "32", "notice", "system-out", "1F7E2"),
        ("synthetic-graph", "33", "warning", "skipped", "1F7E1"),
        ("toy", "33", "warning", "skipped", "1F7E1"),
        ("control", "31", "error", "failure", "1F534"),
    ],
)
def test_a_pass_is_green_only_for_a_supported_claim(
    cli, control, monkeypatch, name, colour, annotation, junit, dot
):
    monkeypatch.setattr("circuit_review.cli.formats.text.has_colour", lambda: True)
    bundle = control if name == "control" else BUNDLES / name
    reports = {form: cli("--check", bundle, "--format", form) for form in FORMATS}
    assert {done.status for done in reports.values()} == {0}
    assert reports["text"].out.startswith(f"\x1b[1;{colour}mPASS")
    assert ("32m" in reports["text"].out) == (colour == "32")
    assert reports["github"].out.startswith(f"::{annotation} ")
    assert [*ElementTree.fromstring(reports["junit"].out).iter("testcase")][1][0].tag == junit
    assert f"` &#x{dot};\n" in reports["markdown"].out
    assert ("1F7E2" in reports["markdown"].out) == (colour == "32")


def reject(bundle, note, store=None, **row_notes):
    request = Request(Decision.REJECT, "ada", note, row_notes=row_notes)
    sign_bundle(str(bundle), request, Options(), store or Store(), None, {})


@pytest.fixture
def rejected(copy):
    bundle = copy("synthetic-graph")
    note = "Too broad.\n::error::two ##[lines] <b>@all, see /data/runs/7.csv first"
    reject(bundle, note, **{"synthetic-opposite": "Name the model."})
    write_reply(str(bundle), ReplyRequest("bo", "It has none."), Store(), None, {})
    return bundle


@pytest.mark.parametrize("form", FORMATS)
def test_a_rejection_and_its_thread_are_in_every_format(cli, rejected, form):
    done = cli("--check", rejected, "--format", form)
    assert done.status == 0
    for words in ("rejected by ada", "Too broad.", "Name the model.", "It has none.", "first"):
        assert words in done.out
    assert not any(line.strip().startswith("::error") for line in done.out.splitlines())
    if form in ("text", "github", "markdown"):
        assert "##[" not in done.out


@pytest.mark.parametrize("name", ["review.html", "review.md"])
def test_the_page_has_the_thread_and_no_path_from_it(cli, rejected, tmp_path, name):
    cli("report", rejected, "--out", name)
    page = (tmp_path / name).read_text()
    assert page.index("Too broad.") < page.index("Name the model.") < page.index("It has none.")
    assert "/data/runs" not in page and "[redacted]" in page


def test_a_rejection_outlives_a_revision_and_not_its_authors_approval(cli, copy):
    bundle = copy("synthetic-graph")
    reject(bundle, "Too broad.")
    (bundle / "notes.txt").write_text("revised")
    assert "Too broad." in cli("--check", bundle).out
    sign_bundle(str(bundle), Request(Decision.APPROVE, "ada", ""), Options(), Store(), None, {})
    assert "Too broad." not in cli("--check", bundle).out


def test_rejections_kept_elsewhere_are_told_and_stay_out_of_receipts(cli, bundle, tmp_path):
    reject(bundle, "Too broad.", Store(str(tmp_path / "kept")))
    assert "Too broad." in cli("--check", bundle, "--signoffs", "kept", "--out", "out").out
    assert "Too broad." not in (tmp_path / "out/result.json").read_text()
    assert "rejections" not in json.loads((tmp_path / "out/result.json").read_text())


def test_a_record_that_may_hide_a_rejection_is_told_and_changes_no_status(cli, rejected):
    (record,) = rejected.glob("signoffs/*-reject-*")
    record.write_text("{")
    done = cli("--check", rejected)
    assert done.status == 0 and "tampered" in done.out


def test_a_check_with_no_sign_offs_loads_nothing_that_reads_them():
    code = "import sys; from circuit_review.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    for form in ("text", "markdown"):
        command = [sys.executable, "-c", code, "--check", BUNDLES / "toy", "--format", form]
        modules = subprocess.check_output(command, text=True).split()
        assert not {"circuit_review.core.signoff.history", "msgspec", "numpy"} & {*modules}


def test_github_gets_ten_verdicts_of_a_kind_and_the_log_has_them_all(cli, copy):
    for number in range(12):
        copy("synthetic-graph", f"many/{number}")
    log = cli("--check", "many", "--format", "github").out
    assert log.count("::warning ") == 10 and log.count("\nPASS ") == 12


def test_a_wording_cannot_start_a_line_of_a_log(cli, copy):
    bundle = copy("synthetic-graph")
    put(bundle / CLAIMS, "claims/0/wording", "a\n::stop-commands::x\r\x1b[2J ##[error]")
    for form in ("text", "github", "markdown"):
        log = cli("--check", bundle, "--format", form).out
        assert "stop-commands" in log and "\x1b" not in log and "##[" not in log
        assert not any(line.strip().startswith("::stop") for line in log.splitlines())
