"""A team's round of review, all by keys."""

import re
import shutil
from contextlib import asynccontextmanager

from circuit_review.core.queue import Queue
from circuit_review.core.signoff.policy import POLICY_NAME, load_policy
from circuit_review.core.signoff.store import Store
from circuit_review.tui.screens.queue import QueueScreen
from circuit_review.tui.settings import Settings

from .screens import console, reviewing
from .support import TOKEN, records


def settings_of(team, name):
    return {
        "store": Store(None, "allowed_signers"),
        "key": str(team.keys[name]),
        "policy": load_policy(POLICY_NAME),
        "reviewer": name,
    }


@asynccontextmanager
async def queue_of(team, name):
    mine = Settings(**settings_of(team, name))
    with Queue(["bundles"], mine.options, mine.store, False, mine.policy, name) as queue:
        async with console(lambda: QueueScreen(queue, mine)) as user:
            await user.sees("Head 9.9 moves the name")
            yield user


async def replies(user, text, choice=0):
    """The dialog opens on the text, so it is typed at once."""
    await user.sees("not now")
    while "looking for one" in user.text:
        await user.press()
    await user.press(*text, "enter", *["down"] * choice, "enter")


async def test_the_whole_round(team):
    async with queue_of(team, "ann") as ann:
        assert "Needs me" in ann.text and "0 of 2" in ann.text
        await ann.press("enter")
        await ann.sees("[Claim]")
        await ann.press("c", *"n=6", "enter", "j", "c", *"fine", "enter")
        await ann.signs(note="Too broad", reject=True)
        await ann.sees("Waiting for the author")
        assert "rejected by ann" in ann.text and "0 need me" in ann.text
    assert team.verify().status == 1

    team.pack("moves the name.", "moves the name in six templates.")
    async with reviewing(team.bundle, **settings_of(team, "author")) as author:
        await author.press("a")
        await author.sees("On movers: n=6")
        await replies(author, "Narrowed", choice=1)
        await author.sees("reply by author (untrusted) on movers")

    async with queue_of(team, "ann") as ann:
        await ann.press("enter")
        await ann.sees("Since ann rejected it: 1 changed, 1 unchanged")
        assert "Head 9.9 moves the name. → Head 9.9 moves the name in six templates." in ann.words
        assert "movers ~ " in ann.words and "backup * " in ann.words and "Narrowed" in ann.text
        await ann.signs()
        await ann.sees("Waiting for others")
        assert "1 of 2: ann" in ann.text
    assert team.verify().status == 1
    assert [row.note for row in team.history().signoffs[0].said.rows] == ["", "fine"]

    async with queue_of(team, "bob") as bob:
        assert "1 needs me" in bob.text and "1 of 2: ann" in bob.text
        await bob.press("enter")
        await bob.sees("Since ann rejected it: 1 changed")
        assert "Narrowed" in bob.text
        await bob.signs()
        await bob.sees("approved by ann, bob")
    assert team.verify().status == 0


async def test_a_key_jumps_between_changed_claims_and_a_removed_one_is_listed(team):
    third = '\n[[claim]]\nid = "third"\nwording = "A third."\ncandidate = ["8.1"]\nevidence = "movers.csv"\n'
    team.claims += third + third.replace("third", "fourth")
    team.pack()
    team.sign("ann")
    team.measure("movers", seed=3)
    team.pack("English alone.", "French alone.")
    team.pack('"8.1"', '"8.2"')
    team.pack('id = "fourth"', 'id = "fifth"')
    async with reviewing(team.bundle, (100, 60), **settings_of(team, "ann")) as user:
        assert "limits English alone. → French alone." in user.words
        assert "fourth removed" in user.words and "fifth + " in user.words
        assert re.search(r"denoise 0\.\d+ → 0\.\d+", user.words)
        await user.press("d")
        assert "candidate 8.1 → 8.2" in user.words
        await user.press("D", "j")
        assert "This claim and the files that it cites are unchanged" in user.text


async def test_another_reviewer_reads_the_reply_and_the_diff_before_ending_a_rejection(team):
    team.reject("ann")
    team.pack("English alone.", "French alone.")
    team.reply(note="[/b] is text")
    async with reviewing(team.bundle, **settings_of(team, "bob")) as user:
        await user.signs()
        await user.sees("Do the changes answer")
        for text in ("Too broad.", "[/b] is text", "English alone. → French alone."):
            assert text in user.words


async def test_a_reply_needs_a_rejection_and_holds_no_secret(team):
    async with reviewing(team.bundle, **settings_of(team, "author")) as user:
        await user.press("a")
        assert "Reply in" not in user.text
        team.reject("ann")
        await user.sees("Rejected by ann: Too broad.")
        await user.press("a")
        await replies(user, TOKEN)
        await user.sees("holds a secret")
    assert len(records(team.bundle / "signoffs")) == 1


async def test_a_reply_asks_first_for_a_name_that_is_not_known(team):
    team.reject("ann")
    async with reviewing(team.bundle, **settings_of(team, "author") | {"reviewer": ""}) as user:
        await user.press("a")
        await user.fills_in("carol", "Narrowed")
        await user.sees("reply by carol")


async def test_the_queue_shows_bundles_that_come_and_go(team):
    async with queue_of(team, "ann") as user:
        shutil.copytree(team.bundle, team.root / "bundles/later")
        await user.sees("2 need me")
        assert "later" in user.text
        shutil.rmtree(team.bundle)
        await user.sees("1 bundle ")
        assert "study" not in user.text
