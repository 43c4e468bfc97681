"""What does and does not make a sign-off stale, and what a search for bundles must not miss."""

import base64
import hashlib
import json
import os
import subprocess

import pytest

from .support import CLAIMS, ROWS, TOKEN, check, codes, in_row, spawn, without_privileges

LITTER = [
    f".{ROWS}.swp",
    "evidence/.edges.json.swo",
    "evidence/limits.txt~",
    "evidence/#limits.txt#",
    "evidence/.~lock.table.csv#",
    "evidence/~$table.xlsx",
    f"._{ROWS}",
    "source_modules/__pycache__/toy_analysis.cpython-311.pyc",
    ".ipynb_checkpoints/plots-checkpoint.ipynb",
    "signoffs/2027-reject-0.json:Zone.Identifier",
]


def drop(bundle, name, text="left behind"):
    (bundle / name).parent.mkdir(exist_ok=True)
    (bundle / name).write_text(text)


def sign_in_format_1(bundle, key, name, decision, litter):
    """Rewrite the bundle's one record as format 1 had it, with `litter` under the digest."""
    (record,) = (bundle / "signoffs").iterdir()
    envelope = json.loads(record.read_text())
    statement = json.loads(base64.b64decode(envelope["payload"]))
    said = statement["predicate"]
    del said["claim_files"], said["resolves"]
    files = dict(sorted({**said["files"], litter: "sha256:" + "0" * 64}.items()))
    said.update(format_version=1, files=files, reviewer=name, decision=decision)
    listing = "".join(f"{path}\0{digest}\n" for path, digest in files.items())
    statement["subject"][0]["digest"]["sha256"] = hashlib.sha256(listing.encode()).hexdigest()
    payload = json.dumps(statement).encode()
    message = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
    command = ["ssh-keygen", "-Y", "sign", "-n", "circuit-review-signoff", "-f", key]
    signature = subprocess.run(command, input=message, capture_output=True, check=True).stdout
    envelope["payload"] = base64.b64encode(payload).decode()
    envelope["signatures"] = [{"sig": base64.b64encode(signature).decode()}]
    record.write_text(json.dumps(envelope))


@pytest.mark.parametrize("name", LITTER)
def test_litter_is_harmless_unless_it_is_cited_or_holds_a_secret(
    cli, sign, verify, new_key, bundle, name
):
    sign("ada", new_key("ada"))
    drop(bundle, name)
    assert verify().status == cli("--check", bundle).status == 0
    drop(bundle, name, TOKEN)
    assert verify().status == cli("--check", bundle).status == 1
    drop(bundle, name)
    in_row(bundle, "cold_replay_ref", name)
    assert codes(bundle, strict=True) == {"EVIDENCE_REF_UNRESOLVED"}


def test_a_lock_that_is_a_link_and_another_users_swap_file(sign, new_key, bundle, signers):
    sign("ada", new_key("ada"))
    os.symlink("ada@host.1234", bundle / f".#{ROWS}")
    (bundle / ".limits.txt.swp").touch(mode=0)
    (bundle / "__pycache__").mkdir(mode=0)
    assert (
        spawn("verify", bundle, "--allowed-signers", signers, prefix=without_privileges()).status
        == 0
    )


@pytest.mark.parametrize(
    "name", ["uv.lock", "evidence/run.swp", "evidence/.hidden.csv", "old~/table.csv"]
)
def test_what_only_resembles_litter_is_digested(bundle, name):
    drop(bundle, name)
    assert name in check(bundle)["inputs"]


def test_a_format_1_approval_whose_digest_included_litter_verifies(sign, verify, bundle, new_key):
    sign("ada")
    sign_in_format_1(bundle, new_key("ada"), "ada", "approve", "__pycache__/a.pyc")
    assert verify().status == 0
    drop(bundle, "__pycache__/a.pyc")
    assert verify().status == 0
    drop(bundle, "new.txt")
    done = verify()
    assert done.status == 1 and "added: new.txt" in done.out and "a.pyc" not in done.out


def test_a_format_1_rejection_stands_and_can_be_ended(sign, verify, bundle, new_key):
    sign("bo")
    sign_in_format_1(bundle, new_key("bo"), "bo", "reject", ".a.swp")
    drop(bundle, "README.md")
    key = new_key("ada")
    assert "only the reviewer who wrote it" in sign("ada", key).out and verify().status == 1
    in_row(bundle, "remark", "revised")
    rejection = sign("ada", key).out.partition("--resolves ")[2][:12]
    sign("ada", key, "approve", "--resolves", rejection)
    assert verify().status == 0


def test_verify_names_the_files_that_changed(sign, verify, new_key, bundle):
    drop(bundle, "gone.txt")
    drop(bundle, "windows.txt", "a\r\nb\r\n")
    sign("ada", new_key("ada"))
    (bundle / "gone.txt").rename(bundle / "new.txt")
    drop(bundle, "evidence/limits.txt", "other limits")
    assert ".gitattributes" not in verify().out
    drop(bundle, "windows.txt", "a\nb\n")
    (bundle / ROWS).write_bytes((bundle / ROWS).read_bytes().replace(b"\n", b"\r\n"))
    changes = {
        ROWS: "line ends",
        "evidence/limits.txt": "changed",
        "gone.txt": "removed",
        "new.txt": "added",
        "windows.txt": "line ends",
    }
    assert verify("--format", "json").json["bundles"][0]["signoffs"][0]["changes"] == changes
    told = verify().out
    assert all(f"{change}: {path}" in told for path, change in changes.items())
    assert "In 2 files only the line ends" in told


@pytest.mark.parametrize("name", ["bundles/their work", "bundles/toy/data"])
def test_a_submodule_that_is_not_checked_out_is_an_error(
    cli, copy, tmp_path, signers, new_key, name
):
    bundle = copy(to="bundles/toy")
    cli("sign", bundle, "--decision", "approve", "--reviewer", "ada", "--key", new_key("ada"))
    (tmp_path / name).mkdir()
    commands = (["--check", "bundles"], ["verify", "bundles", "--allowed-signers", signers])
    assert [cli(*command).status for command in commands] == [0, 0]
    subprocess.run(["git", "config", "-f", ".gitmodules", "submodule.other.path", name], check=True)
    results = [cli(*command) for command in commands]
    assert [done.status for done in results] == [2, 1]
    assert all("git submodule update --init" in " ".join(done.out.split()) for done in results)
    (tmp_path / name / "README.md").touch()
    assert cli("--check", "bundles").status == 0


def test_a_packed_bundle_that_lost_its_claims_is_an_error(cli, copy):
    copy(to="bundles/toy")
    lost = copy("gpt2-wrong-claim", "bundles/lost")
    (lost / CLAIMS).unlink()
    done = cli("--check", "bundles")
    assert done.status == 2 and "bundles/lost" in done.out and CLAIMS in done.out
    (lost / "bundle_manifest.json").write_text('{"made_by": "another tool"}')
    assert cli("--check", "bundles").status == 0


@pytest.mark.parametrize(("place", "status"), [("wrong", 1), ("lib/site-packages/wrong", 0)])
def test_a_virtual_environment_hides_only_its_own_folders(cli, copy, tmp_path, place, status):
    copy(to="bundles/toy")
    copy("wrong-winner", f"bundles/lab/{place}")
    (tmp_path / "bundles/lab/pyvenv.cfg").touch()
    assert cli("--check", "bundles").status == status
