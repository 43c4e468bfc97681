import base64
import gzip
import hashlib
import json
import os
import resource
import shutil
import stat
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from benchmarks.terminal import Terminal

from .support import COMMAND, ROOT, TOKEN, check, in_row, put, records, spawn, without_privileges


def test_an_approval_verifies_and_records_what_was_seen(sign, verify, new_key, bundle):
    assert verify().status == 1
    assert sign("a@lab", new_key("a@lab")).status == 0
    assert verify().status == 0 and verify("--format", "json").json["verified"]
    (said,) = records(bundle / "signoffs")
    assert (said["decision"], said["reviewer"], said["release_authorized"]) == (
        "approve",
        "a@lab",
        False,
    )
    assert said["files"] == check(bundle)["inputs"] and len(said["rows"]) == 6
    os.umask(mask := os.umask(0))
    assert stat.S_IMODE(next((bundle / "signoffs").iterdir()).stat().st_mode) == 0o666 & ~mask


def test_with_no_key_it_is_written_as_unsigned_and_does_not_count(sign, verify):
    assert "unsigned" in sign("a@lab").out
    assert "unsigned" in (done := verify()).out and done.status == 1


def test_the_agents_key_and_gits_key(sign, verify, new_key, agent, home):
    agent(key := new_key("a@lab"))
    key.unlink()
    assert sign("a@lab").status == 0
    (home / ".gitconfig").write_text(
        f"[gpg]\nformat = ssh\n[user]\nsigningkey = {new_key('b@lab')}\n"
    )
    assert sign("b@lab").status == 0
    assert verify("--approvals", 2).status == 0


def test_a_passphrase_is_asked_for_on_a_terminal_only(sign, verify, new_key, bundle):
    key = new_key("a@lab", passphrase="open sesame")
    assert "ssh-add" in sign("a@lab", key).err and not records(bundle / "signoffs")
    with Terminal(
        COMMAND, "sign", bundle, "--decision", "approve", "--reviewer", "a@lab", "--key", key
    ) as terminal:
        terminal.wait_for("passphrase:")
        terminal.send("open sesame\n")
        assert terminal.finish() == 0 and "sesame" not in terminal.text
    assert verify().status == 0


def test_without_openssh_it_says_what_to_install(sign, new_key, monkeypatch):
    key = new_key()
    monkeypatch.setenv("PATH", "")
    assert "install OpenSSH" in sign("a@lab", key).err


def test_what_is_refused(cli, sign, bundle):
    assert "needs a note" in cli("sign", bundle, "--decision", "reject", "--reviewer", "a").err
    assert (
        TOKEN not in (done := sign("a", None, "approve", "--note", TOKEN)).err and done.status == 1
    )
    seen = check(bundle)["bundle_digest"]
    (bundle / "new.txt").touch()
    assert "has changed" in sign("a", None, "approve", "--digest", seen).err
    in_row(bundle, "release_authorized", True)
    assert "cannot be approved" in sign("a").err
    assert not records(bundle / "signoffs")
    assert sign("a", None, "reject").status == 0


def test_a_tampered_rejection_is_no_approval(sign, verify, new_key, bundle):
    sign("a@lab", new_key("a@lab"), "reject")
    (record,) = (bundle / "signoffs").iterdir()
    payload = base64.b64decode(json.loads(record.read_text())["payload"])
    put(record, "payload", base64.b64encode(payload.replace(b'"reject"', b'"approve"')).decode())
    assert "tampered" in (done := verify()).out and done.status == 1


def test_an_approval_copied_over_a_rejection_does_not_end_it(sign, verify, new_key, bundle):
    sign("a@lab", new_key("a@lab"))
    sign("b@lab", new_key("b@lab"), "reject")
    (approval,) = bundle.glob("signoffs/*-approve-*")
    (rejection,) = bundle.glob("signoffs/*-reject-*")
    rejection.write_bytes(approval.read_bytes())
    done = verify()
    assert done.status == 1 and "may be a rejection" in done.out


def test_a_stale_approval(sign, verify, new_key, bundle):
    sign("a@lab", new_key("a@lab"))
    (bundle / "new.txt").touch()
    assert "stale" in (done := verify()).out and done.status == 1


def test_an_untrusted_key_and_another_persons_name(sign, verify, new_key):
    new_key("a@lab")
    sign("a@lab", new_key())
    sign("a@lab", new_key("b@lab"))
    assert (done := verify()).out.count(", untrusted)") == 2 and done.status == 1


def test_one_key_under_two_names_and_one_name_with_two_keys_count_once(sign, verify, new_key):
    key = new_key("*@lab")
    sign("a@lab", key), sign("b@lab", key)
    assert (verify().status, verify("--approvals", 2).status) == (0, 1)
    sign("a@lab", new_key("a@lab")), sign("b@lab", key, "reject"), sign("b@lab", key)
    assert verify("--approvals", 3).status == 1


def test_one_name_in_two_letter_cases_counts_once(sign, verify, new_key):
    sign("ann@lab", new_key("ann@lab")), sign("ANN@lab", new_key("ANN@lab"))
    assert (verify().status, verify("--approvals", 2).status) == (0, 1)


@pytest.mark.parametrize(
    "seconds", [(5, 5, 5), (9, 5, 1)], ids=["the same instant", "a clock that runs back"]
)
def test_the_latest_decision_stands(sign, verify, new_key, monkeypatch, seconds):
    times = (datetime(2030, 1, 1, 0, 0, second, tzinfo=UTC) for second in seconds)
    monkeypatch.setattr(
        "circuit_review.core.signoff.sign.datetime",
        type("Clock", (), {"now": lambda _: next(times)}),
    )
    key = new_key("a@lab")
    for decision, status in (("approve", 0), ("reject", 1), ("approve", 0)):
        sign("a@lab", key, decision)
        assert verify().status == status


def test_a_trusted_rejection_stands_against_others_and_against_forgeries(sign, verify, new_key):
    sign("a@lab", new_key("a@lab"))
    sign("stranger", new_key(), "reject")
    assert verify().status == 0
    sign("b@lab", new_key("b@lab"), "reject")
    sign("b@lab"), sign("b@lab", new_key())
    assert "rejected by b@lab" in (done := verify()).out and done.status == 1


def test_verify_runs_the_gates_and_takes_no_trust_from_the_bundle(
    cli, sign, verify, new_key, bundle, signers
):
    key = new_key("a@lab")
    shutil.copy(signers, bundle)
    sign("a@lab", key)
    assert (verify().status, verify("--min-level", "pattern").status) == (0, 1)
    assert (
        "inside the bundle"
        in (done := cli("verify", bundle, "--allowed-signers", bundle / signers.name)).out
    )
    assert done.status == 1


def test_a_read_only_bundle(verify, new_key, bundle):
    bundle.chmod(0o555)
    command = [
        "sign",
        bundle,
        "--decision",
        "approve",
        "--reviewer",
        "a@lab",
        "--key",
        new_key("a@lab"),
    ]
    assert "--signoffs" in spawn(*command, prefix=without_privileges()).err
    assert spawn(*command, "--signoffs", "apart", prefix=without_privileges()).status == 0
    assert (verify().status, verify("--signoffs", "apart").status) == (1, 0)


def test_eight_signers_at_once(verify, new_key, bundle):
    commands = [["--reviewer", f"r{n}", "--key", new_key(f"r{n}")] for n in range(8)]
    signing = [
        subprocess.Popen([COMMAND, "sign", bundle, "--decision", "approve", *each])
        for each in commands
    ]
    assert [process.wait() for process in signing] == [0] * 8
    assert (verify("--approvals", 8).status, verify("--approvals", 9).status) == (0, 1)


@pytest.mark.parametrize(("step", "written"), [("fsync", 0), ("replace", 0), ("unlink", 1)])
def test_a_kill_during_the_write_leaves_a_whole_record_or_none(
    sign, verify, new_key, bundle, step, written
):
    kill = f"os.{step} = lambda *_: os.kill(os.getpid(), 9)"
    code = f"import os, sys; from circuit_review.cli.main import main; {kill}; main(sys.argv[1:])"
    killed = subprocess.run(
        [sys.executable, "-c", code, "sign", bundle, "--decision", "approve", "--reviewer", "b"]
    )
    assert killed.returncode == -9
    assert len(records(bundle / "signoffs")) == written
    sign("a@lab", new_key("a@lab"))
    assert "tampered" not in (done := verify()).out and done.status == 0


def test_a_full_disk(sign, verify, new_key, bundle):
    sign("a@lab", key := new_key("a@lab"))
    command = [
        "sign",
        bundle,
        "--decision",
        "reject",
        "--note",
        "no",
        "--reviewer",
        "a@lab",
        "--key",
        key,
    ]
    done = spawn(
        *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    )
    assert done.status == 2 and "cannot be written" in done.err
    assert len([*(bundle / "signoffs").iterdir()]) == 1 and verify().status == 0


def test_a_record_that_cannot_be_read_may_be_a_rejection(sign, verify, new_key, bundle):
    sign("a@lab", new_key("a@lab"))
    os.mkfifo(bundle / "signoffs/odd.json")
    assert verify().status == 1


def assert_same_but(then, now, *changing):
    assert then.keys() <= now.keys()
    for key in then.keys() - set(changing):
        assert now[key] == then[key], key


def test_what_earlier_releases_stored_still_opens(cli, tmp_path):
    stored = ROOT / "tests/stored/v1"
    assert (
        cli("verify", stored / "bundle", "--allowed-signers", stored / "allowed_signers").status
        == 0
    )
    assert cli("--check", stored / "bundle", "--out", "now").status == 0
    for name in ("board.json", "result.json"):
        then, now = (
            json.loads((folder / name).read_text())
            for folder in (stored / "receipts", tmp_path / "now")
        )
        assert_same_but(then, now, "tool_version", "rows", "rows_by_level")
    for row_then, row_now in zip(then["rows"], now["rows"], strict=True):
        assert_same_but(row_then, row_now, "level", "passport")
    # Six pairs no longer carry a level, but the figures stay and a note says what changed.
    passport_then, passport_now = (result["rows"][0]["passport"] for result in (then, now))
    assert passport_then.keys() <= passport_now.keys()
    assert passport_now["level"] == "readable pattern"
    assert passport_then["level"] in passport_now["notes"][0]
    for name, figure in passport_then["figures"].items():
        assert passport_now["figures"][name]["value"] == pytest.approx(figure["value"], abs=2e-6)
    vouched = json.loads((stored / "receipts/validation.json").read_text())["receipts"]
    assert vouched == {
        name: "sha256:" + hashlib.sha256((stored / "receipts" / name).read_bytes()).hexdigest()
        for name in vouched
    }


def test_a_rejection_is_not_shed_by_damage_or_by_naming_another_folder(
    sign, verify, new_key, bundle
):
    sign("a@lab", new_key("a@lab"), "approve", "--signoffs", "apart")
    sign("b@lab", new_key("b@lab"), "reject")
    assert verify("--signoffs", "apart").status == 1
    os.truncate(record := next((bundle / "signoffs").iterdir()), 100)
    assert "may be a rejection" in (done := verify("--signoffs", "apart")).out and done.status == 1
    record.unlink()
    assert verify("--signoffs", "apart").status == 0


@pytest.mark.parametrize("rewrite", [bytes, gzip.compress])
def test_a_rejection_is_not_shed_by_a_new_suffix(sign, verify, new_key, bundle, rewrite):
    sign("b@lab", new_key("b@lab"), "reject")
    (record,) = (bundle / "signoffs").iterdir()
    sign("a@lab", new_key("a@lab"))
    record.with_suffix(".json.old").write_bytes(rewrite(record.read_bytes()))
    record.unlink()
    assert "reject" in (done := verify()).out and done.status == 1


def test_an_empty_path_is_not_the_current_folder(cli, sign, new_key, signers, bundle, monkeypatch):
    sign("a@lab", new_key("a@lab"))
    monkeypatch.chdir(bundle)
    assert [cli("verify", path, "--allowed-signers", signers).status for path in (".", "")] == [
        0,
        1,
    ]
