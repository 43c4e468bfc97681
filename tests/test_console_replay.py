"""The console leads a reviewer to the replay that a claim needs."""

import shutil

import pytest

from circuit_review.core.queue import Queue
from circuit_review.core.signoff.policy import Policy
from circuit_review.tui.screens.queue import QueueScreen
from circuit_review.tui.settings import Settings

from .models import ROUTE, RUN, save_model, write_experiment
from .screens import console, reviewing
from .support import BUNDLES


@pytest.fixture
def private(cli, tmp_path):
    save_model("gpt2", tmp_path / "tiny")
    claims = [ROUTE | {"level": "readable pattern"}]
    write_experiment(tmp_path, "tiny", claims, public=False)
    assert cli(*RUN).status == 0
    shutil.move(tmp_path / "tiny", tmp_path / "mine")
    return tmp_path / "out"


async def test_the_console_asks_for_each_copy_that_a_replay_lacks(private):
    async with reviewing(private) as user:
        await user.press("r")
        await user.sees("name them here")
        await user.press(*"pairs.json", "enter")
        await user.sees("✗")
        await user.press("l", "enter")  # what was typed is still there
        await user.sees("name your copy")
        await user.press(*"mine", "enter")
        await user.sees("the model in the folder mine")
        await user.press("enter")
        await user.sees("Replay: agreed")
        await user.press("r")  # both are remembered
        await user.sees("the model in the folder mine")


@pytest.mark.parametrize("required", [True, False])
async def test_the_queue_says_how_many_replays_the_policy_still_wants(required):
    settings = Settings(policy=Policy(require_replay=required))
    with Queue([str(BUNDLES / "gpt2-26-heads")], *settings[:2], False, settings.policy) as queue:
        async with console(lambda: QueueScreen(queue, settings)) as user:
            await user.sees("26 attention heads")
            assert ("1 claim to replay" in user.words) == required


async def test_help_lists_the_keys_that_work_here_first():
    async with reviewing(BUNDLES / "gpt2-ioi") as user:
        await user.press("question_mark")
        assert "Measure the claim again" in user.text and "(not here)" not in user.text


async def test_a_route_is_drawn_in_the_whole_model_that_it_was_measured_on():
    async with reviewing(BUNDLES / "gpt2-ioi", (120, 50)) as user:
        await user.opens("Route")
        assert "9 10 11 mlp" in user.words and "candidate @end" in user.words
        assert "rival" not in user.words
