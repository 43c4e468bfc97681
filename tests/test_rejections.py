"""A rejection stands until its author, or a reviewer who has read it, ends it."""

import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.terminal import Terminal
from circuit_review.core.gates.options import Options
from circuit_review.core.queue import queue_entry
from circuit_review.core.signoff.store import Store

from .screens import reviewing
from .support import COMMAND, ROWS, in_row, records

NOTE = "the control is missing"
EXPIRED = 'valid-before="20200101"'


@pytest.fixture
def ada(new_key):
    return new_key("ada")


@pytest.fixture
def bo(new_key):
    return new_key("bo")


@pytest.fixture
def rejection(sign, verify, ada, bo):
    """Ada approves, then Bo rejects. Its id."""
    sign("ada", ada)
    sign("bo", bo, "reject", "--note", NOTE)
    return verify("--format", "json").json["bundles"][0]["signoffs"][0]["id"]


def revise(bundle, text="a control was added"):
    in_row(bundle, "remark", text)


def edit_line(signers, name, old, new):
    lines = signers.read_text().splitlines(keepends=True)
    signers.write_text(
        "".join(
            re.sub(old, new, each, count=1) if each.startswith(name) else each for each in lines
        )
    )


@pytest.mark.parametrize("name", [".limits.txt.swp", "notes.txt"])
def test_it_outlives_a_file_that_was_there_when_it_was_signed(sign, verify, bundle, ada, bo, name):
    sign("ada", ada)
    (bundle / name).write_text("x")
    sign("bo", bo, "reject", "--note", NOTE)
    (bundle / name).unlink()
    done = verify()
    assert done.status == 1 and "rejected by bo" in done.out and NOTE in done.out


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (" ", f" {EXPIRED} ", ":2: key has expired"),
        (" ", ' valid-after="20990101" ', ":2: key is not yet valid"),
        (" ", ' namespaces="git" ', ":2: key is not permitted"),
        ("bo", "ob", "gives this key to ob, not to bo"),
        ("bo ", f"ob {EXPIRED} ", ":2: key has expired"),
        (r"\S{8}\s*$", "AAAAAAAA\n", "has another key for bo"),
    ],
)
def test_it_outlives_expiry_and_typos(rejection, verify, signers, old, new, reason):
    edit_line(signers, "bo", old, new)
    done = verify()
    assert done.status == 1 and "✗ it was rejected by bo" in done.out and reason in done.out


def test_its_author_ends_it_with_a_new_key_and_a_stranger_cannot(
    rejection, sign, verify, signers, new_key
):
    edit_line(signers, "bo", " ", f" {EXPIRED} ")
    sign("bo", new_key())
    sign("bo")
    assert verify().status == 1
    sign("bo", new_key("bo"))
    assert verify().status == 0


def test_once_withdrawn_it_does_not_return_when_the_key_expires(
    rejection, sign, verify, signers, bo
):
    sign("bo", bo)
    edit_line(signers, "bo", " ", f" {EXPIRED} ")
    assert (verify().status, verify("--approvals", 2).status) == (0, 1)


def test_one_signed_under_a_wrong_name_stands_until_its_key_decides_again(sign, verify, ada, bo):
    sign("ada", ada)
    sign("Bo", bo, "reject")
    assert verify().status == 1
    sign("bo", bo)
    assert verify().status == 0


def test_only_an_approval_that_names_it_ends_it(rejection, sign, verify, bundle, ada):
    revise(bundle)
    told = sign("ada", ada).out
    assert NOTE in told and f"--resolves {rejection}" in told
    assert verify().status == 1
    assert sign("ada", ada, "approve", "--resolves", rejection).status == 0
    assert verify().status == 0
    assert records(bundle / "signoffs")[-1]["resolves"][0].startswith(f"sha256:{rejection}")
    revise(bundle, "and again")
    sign("ada", ada)
    assert verify().status == 0


def test_changed_evidence_is_a_revision(rejection, sign, verify, bundle, ada):
    (bundle / "evidence/limits.txt").write_text("narrower limits\n")
    sign("ada", ada, "approve", "--resolves", rejection)
    assert verify().status == 0


@pytest.mark.parametrize(
    "name", ["README.md", "evidence/uncited.csv", "evidence/.limits.txt.swp", ROWS]
)
def test_litter_unrelated_files_and_line_ends_are_no_revision(
    rejection, sign, verify, bundle, ada, name
):
    path = bundle / name
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") if path.exists() else b"x")
    done = sign("ada", ada, "approve", "--resolves", rejection)
    assert done.status == 1 and "only the reviewer who wrote it" in done.err
    sign("ada", ada)
    assert verify().status == 1


def test_who_and_what_cannot_end_it(rejection, sign, verify, bundle, ada, new_key):
    revise(bundle)
    sign("ada", ada)
    assert sign("eve", new_key(), "approve", "--resolves", rejection).status == 0
    assert sign("ada", None, "approve", "--resolves", rejection).status == 0
    assert "has no rejection" in sign("ada", ada, "approve", "--resolves", "0123").err
    assert "only an approval" in sign("ada", ada, "reject", "--resolves", rejection).err
    assert verify().status == 1


@pytest.mark.parametrize("ender", ["ada", "bo"])
def test_it_stands_again_if_the_revision_is_undone(rejection, sign, verify, bundle, ada, bo, ender):
    rejected = (bundle / ROWS).read_bytes()
    revise(bundle)
    sign(ender, {"ada": ada, "bo": bo}[ender], "approve", "--resolves", rejection)
    assert verify().status == 0
    (bundle / ROWS).write_bytes(rejected)
    assert verify().status == 1


def test_it_follows_a_bundle_that_is_renamed_and_changed(cli, rejection, bundle, signers, ada):
    moved = bundle.rename(bundle.with_name("moved"))
    revise(moved)
    cli(
        "sign",
        moved,
        "--decision",
        "approve",
        "--reviewer",
        "ada",
        "--key",
        ada,
        "--signoffs",
        "apart",
    )
    done = cli("verify", moved, "--allowed-signers", signers, "--signoffs", "apart")
    assert done.status == 1 and NOTE in done.out


@given(st.lists(st.sampled_from(["revise", "restore", "add", "remove", "approve"]), max_size=4))
def test_no_run_of_edits_and_plain_approvals_ends_it(
    rejection, sign, verify, bundle, ada, copy, tmp_path, steps
):
    start = tmp_path / "start"
    if not start.exists():
        shutil.copytree(bundle, start)
    copy(start, to=bundle.name)
    actions = {
        "revise": lambda: revise(bundle),
        "restore": lambda: shutil.copy(start / ROWS, bundle),
        "add": (bundle / "extra.txt").touch,
        "remove": lambda: (bundle / "extra.txt").unlink(missing_ok=True),
        "approve": lambda: sign("ada", ada),
    }
    for step in steps:
        actions[step]()
    assert "✗ it was rejected by bo" in verify().out


@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("\n", 1)])
def test_a_terminal_shows_the_note_and_asks(rejection, verify, bundle, ada, answer, status):
    revise(bundle)
    with Terminal(
        COMMAND, "sign", bundle, "--decision", "approve", "--reviewer", "ada", "--key", ada
    ) as terminal:
        terminal.wait_for("Type y")
        assert NOTE in terminal.text and len(records(bundle / "signoffs")) == 2
        terminal.send(answer)
        assert terminal.finish() == 0
    assert verify().status == status


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("n", 1)])
async def test_the_console_shows_the_note_and_asks(
    rejection, verify, bundle, signers, ada, answer, status
):
    revise(bundle)
    async with reviewing(bundle, key=str(ada), store=Store(None, str(signers))) as user:
        assert "rejected, revised" in user.text
        await user.signs("ada")
        await user.sees("Do the changes answer")
        await user.press("enter")
        assert NOTE in user.text and len(records(bundle / "signoffs")) == 2
        await user.press(answer)
        await user.sees("Approved toy")
    assert verify().status == status


async def test_the_console_cannot_end_it_while_the_claims_are_the_same(
    rejection, verify, bundle, signers, ada
):
    (bundle / "README.md").touch()
    async with reviewing(bundle, key=str(ada), store=Store(None, str(signers))) as user:
        await user.signs("ada")
        await user.sees("Another reviewer's rejection")
    assert verify().status == 1


def test_the_queue_wants_a_reviewer_once_the_claims_are_revised(rejection, bundle, signers):
    def queued():
        entry = queue_entry(Options(), Store(None, str(signers)), True, str(bundle))
        return entry.signoff, entry.needs_attention

    (bundle / "README.md").touch()
    assert queued() == ("rejected", False)
    revise(bundle)
    assert queued() == queued() == ("rejected, revised", True)  # the second comes from the cache
