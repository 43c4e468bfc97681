import base64
import json
import shutil
import time
from pathlib import Path

import pytest

from circuit_review.core.gates.options import Options
from circuit_review.core.queue import Queue
from circuit_review.core.review.result import Status
from circuit_review.core.signoff.progress import Turn
from circuit_review.core.signoff.store import Store

from .support import TOKEN
from .team import BUNDLE


def turns(team):
    return team.entry("ann").turn, team.entry("bob").turn


def rewrite_reply(team, **fields):
    (path,) = team.bundle.glob("signoffs/*-reply-*")
    envelope = json.loads(path.read_text())
    statement = json.loads(base64.b64decode(envelope["payload"]))
    statement["predicate"] |= fields
    envelope["payload"] = base64.b64encode(json.dumps(statement).encode()).decode()
    path.write_text(json.dumps(envelope))


def test_the_whole_round(team):
    assert turns(team) == (Turn.MINE, Turn.MINE)
    rejection = team.reject("ann", "--row-note", "movers=Only six templates, so n=6.")
    assert turns(team) == (Turn.AUTHOR, Turn.AUTHOR) and team.entry("bob").rejected_by == ("ann",)
    assert "On movers: Only six templates, so n=6." in team.verify().out

    team.pack("moves the name.", "moves the name in six templates.")
    assert team.reply("--row", "movers").status == 0
    assert turns(team) == (Turn.MINE, Turn.MINE)
    done = team.verify()
    assert "reply by cat (untrusted) on movers: Narrowed." in done.out
    assert "→ Head 9.9 moves the name in six templates." in done.out and "backup:" not in done.out

    team.sign("bob")
    assert turns(team) == (Turn.MINE, Turn.OTHERS)
    approvals = team.entry("ann").approvals
    assert (str(approvals), approvals.names) == ("1 of 2", ("bob",))
    team.sign("ann")
    assert turns(team) == (Turn.DONE, Turn.DONE)
    done = team.verify("--format", "json")
    (entry,) = done.json["bundles"]
    (thread,) = entry["threads"]
    assert done.status == 0 and entry["approved_by"] == ["bob", "ann"]
    assert (thread["id"], thread["stands"], thread["note"]) == (rejection, False, "Too broad.")
    assert thread["claim_notes"] == [{"row": "movers", "note": "Only six templates, so n=6."}]
    assert [(each["author"], each["note"]) for each in thread["replies"]] == [("cat", "Narrowed.")]


def test_a_reply_decides_nothing_even_from_a_trusted_key(team, cli):
    team.set_policy("")
    team.reject("ann")
    digest = team.inspection().review.bundle_digest
    for name in ("bob", "ann"):
        assert cli("reply", BUNDLE, "--note", "I approve.", "--key", team.keys[name]).status == 0
    done = team.verify()
    assert done.status == 1 and "it was rejected by ann" in done.out and "and has 0" in done.out
    assert "reply by bob: I approve." in done.out
    assert team.inspection().review.bundle_digest == digest


def test_an_answer_without_a_revision_goes_back_to_the_one_who_rejected(team):
    team.reject("ann")
    assert "Answer it with" in team.verify().out
    team.reply()
    assert turns(team) == (Turn.MINE, Turn.OTHERS) and "Answer it with" not in team.verify().out
    team.reject("ann")
    assert turns(team) == (Turn.AUTHOR, Turn.AUTHOR)


def test_a_reply_reaches_the_rejections_that_it_names(team):
    first, second = team.reject("ann"), team.reject("bob")
    team.reply(note="To both.")
    team.reply("--to", second, note="To one.")
    threads = team.history().threads
    found = {each.rejection.id: [reply.note for reply in each.replies] for each in threads}
    assert found == {first: ["To both."], second: ["To both.", "To one."]}


def test_a_reply_or_a_note_that_cannot_be_right_writes_nothing(team):
    assert "nothing to answer" in team.reply().err
    team.reject("ann")
    assert "no rejection" in team.reply("--to", "0123").err
    assert "did you mean movers?" in team.reply("--row", "mover").err
    assert "needs a note" in team.reply(note=" ").err
    assert "holds a secret" in team.reply(note=TOKEN).err
    assert "did you mean movers?" in team.sign("bob", "approve", "--row-note", "mover=x").err
    assert "ID=TEXT" in team.sign("bob", "approve", "--row-note", "movers").err
    assert len([*team.bundle.glob("signoffs/*")]) == 1


@pytest.mark.parametrize("fields", [{"note": "Edited."}, {"format_version": 99}])
def test_a_damaged_reply_is_listed_and_holds_nothing_up(team, fields):
    team.set_policy("")
    team.reject("ann")
    team.reply()
    team.sign("ann")
    rewrite_reply(team, **fields)
    done = team.verify()
    assert done.status == 0 and "-reply-" in done.out and "reply by" not in done.out


def test_a_reply_cannot_stand_in_for_a_rejection(team):
    team.set_policy("")
    team.sign("bob")
    team.reject("ann")
    team.reply()
    (reply,), (rejection,) = (
        team.bundle.glob(f"signoffs/*-{kind}-*") for kind in ("reply", "reject")
    )
    reply.replace(rejection)
    assert "may be a rejection" in team.verify().out


def test_a_thread_stays_text(team):
    team.reject("ann", "--row-note", "movers=one\n::error::two")
    team.reply(note="\x1b[2J\nVERIFIED ##[error]")
    out = team.verify().out
    assert "\x1b" not in out and "##[" not in out
    assert not any(line.strip().startswith(("::", "VERIFIED")) for line in out.splitlines())


def test_an_unsigned_record_does_not_settle_a_team_s_queue(team, cli):
    team.set_policy("")
    for decision in ("approve", "reject"):
        cli("sign", BUNDLE, "--decision", decision, "--reviewer", "ann", "--note", "x")
        assert team.entry("ann").needs_me and not team.entry("ann").approvals.names


def test_an_entry_previews_the_claims_and_mine_come_first(team):
    mine, row = team.entry("ann"), team.inspection().review.rows[0]
    assert mine.claims[0][:5] == ("movers", row.claim.wording, "m", row.level_text, row.doubt)
    team.sign("ann")
    assert mine._replace(status=Status.PASS).urgency < team.entry("ann").urgency
    assert team.entry("bob").urgency < team.entry("ann").urgency


def test_a_queue_notices_bundles_that_come_and_go(copy):
    Path("all").mkdir()
    statuses = {}

    def wait_for(expected):
        deadline = time.monotonic() + 30
        while statuses != expected and time.monotonic() < deadline:
            time.sleep(0.05)
            for entry in queue.take():
                statuses[entry.path] = entry.status
                if entry.is_gone:
                    del statuses[entry.path]
        assert statuses == expected

    with Queue(["all"], Options(), Store()) as queue:
        wait_for({"all": Status.ERROR})
        copy("toy", "all/group/one")
        wait_for({"all/group/one": Status.PASS})
        copy("broken-path", "all/group/two")
        shutil.rmtree("all/group/one")
        wait_for({"all/group/two": Status.BLOCKED})
