"""An interrupted run goes on from its last finished batch, and nothing else trusts that work."""

import json
import os
import re
import shutil

import numpy as np
import pytest

import circuit_review
from circuit_review.core.models import runner

from .families import random_pairs, saved, tiny, use_small_batches
from .transcoders import random_weights, save_transcoders

PAIRS = random_pairs(0)
ROUTE = {"candidate": ["0.1"], "receivers": ["logits"]}
AUDIT = ["audit", "circuit.toml", "--model", "tiny", "--pairs", "pairs.json", "--format", "json"]
RUN = ["experiment", "run", "claims.toml", "--out", "out"]
SWEEP = ["experiment", "sweep", "claims.toml", "--format", "json"]


class Lab:
    def __init__(self, cli, folder, state, monkeypatch):
        self.cli, self.folder, self.state = cli, folder, state
        self.batches, self._stop_after = 0, None
        values = runner._BatchRunner.values

        def counted(*arguments):
            if self.batches == self._stop_after:
                raise KeyboardInterrupt
            self.batches += 1
            return values(*arguments)

        monkeypatch.setattr(runner._BatchRunner, "values", counted)

    def run(self, command, stop_after=None):
        self.batches, self._stop_after = 0, stop_after
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        done = self.cli(*command)
        assert done.status in ((0, 1) if stop_after is None else (130,)), done.err
        self.err, self._stop_after = done.err, None
        return [path.read_text() for path in self.folder.glob("out/evidence/*.csv")] or done.out

    @property
    def kept(self):
        return sorted(self.state.glob("*/*"))


@pytest.fixture
def lab(cli, home, tmp_path, monkeypatch):
    use_small_batches(monkeypatch)
    saved(tiny("gpt2"), tmp_path / "tiny")
    (tmp_path / "pairs.json").write_text(json.dumps(PAIRS))
    (tmp_path / "circuit.toml").write_text('[groups]\nsome = ["0.1", "2.0", "mlp.1"]\n')
    (tmp_path / "claims.toml").write_text(
        '[scope]\nmodel = "tiny"\npairs = "pairs.json"\npairs_public = true\n'
        '[[claim]]\nid = "c"\ncandidate = ["0.1"]\nreceivers = ["logits"]\n'
    )
    return Lab(cli, tmp_path, home / ".local/state/circuit-review/unfinished", monkeypatch)


@pytest.mark.parametrize("command", [RUN, AUDIT, SWEEP])
def test_a_resumed_run_repeats_no_batch_and_gives_the_same_result(lab, command):
    whole, batches = lab.run(command), lab.batches
    assert batches > 2 and not lab.kept and "resuming" not in lab.err
    lab.run(command, stop_after=batches - 1)
    assert len(lab.kept) == batches - 1
    assert lab.run(command) == whole
    assert lab.batches == 1 and "resuming an interrupted run" in lab.err
    assert not list(lab.state.iterdir())


@pytest.mark.parametrize("command", [RUN, SWEEP])
def test_the_time_left_counts_only_what_is_being_measured(lab, monkeypatch, command):
    """Each share of the work takes as long on this clock, and reused work takes no time."""
    (lab.folder / "pairs.json").write_text(json.dumps(random_pairs(0, [9] * 40)))
    now, values = [0.0], runner._BatchRunner.values

    def timed(self, metrics, advance):
        def slowly(runs):
            now[0] += 10 * runs * len(self.batch.pairs)
            advance(runs)

        return values(self, metrics, slowly)

    def said(line):
        estimates.extend((now[0], int(left)) for left in re.findall(r"about (\d+) s left", line))

    estimates = []
    monkeypatch.setattr("rich.console.monotonic", lambda: now[0])
    monkeypatch.setattr(runner._BatchRunner, "values", timed)
    lab.run(command)
    lab.run(command, stop_after=lab.batches - 4)
    monkeypatch.setattr("circuit_review.cli.progress.complain", said)
    lab.run(command)
    assert len(estimates) > 3
    for then, left in estimates:
        assert left == pytest.approx(now[0] - then, abs=2)


def test_two_claims_that_share_a_batch_are_no_interrupted_run(lab):
    with open(lab.folder / "claims.toml", "a") as claims:
        claims.write('[[claim]]\nid = "d"\ncandidate = ["0.1"]\nreceivers = ["logits"]\n')
    lab.run(RUN)
    assert "resuming" not in lab.err


def test_saved_work_is_private_and_holds_only_results(lab):
    lab.run(RUN, stop_after=1)
    (file,) = lab.kept
    assert file.stat().st_mode & 0o077 == 0
    with np.load(file) as batch:
        assert set(batch) == {"places", "values"}
        assert batch["values"].shape[1] == len(batch["places"]) < len(PAIRS)


def _other_weights(folder):
    network = tiny("gpt2")
    network.transformer.h[0].ln_1.bias += 1
    saved(network, folder / "tiny")


def _other_answer(folder):
    (folder / "pairs.json").write_text(json.dumps([pair | {"distractor": 31} for pair in PAIRS]))


def _other_candidate(folder):
    claims = folder / "claims.toml"
    claims.write_text(claims.read_text().replace("0.1", "0.2"))


@pytest.mark.parametrize("change", [_other_weights, _other_answer, _other_candidate])
def test_work_for_another_experiment_is_not_reused(lab, change):
    lab.run(RUN, stop_after=2)
    change(lab.folder)
    lab.run(RUN)
    after_the_change = lab.batches
    assert "resuming" not in lab.err
    lab.run(RUN)
    assert after_the_change == lab.batches


def test_work_with_other_transcoders_is_not_reused(lab):
    saved(tiny("gpt2", num_hidden_layers=4), lab.folder / "tiny")
    claims = lab.folder / "claims.toml"
    text = claims.read_text().replace("[scope]", '[scope]\ntranscoders = "features"')
    claims.write_text(text.replace('"0.1"', '"f0.1"'))
    weights = random_weights(cross_layer=False)
    save_transcoders(lab.folder / "features", weights)
    before, batches = lab.run(RUN), lab.batches
    lab.run(RUN, stop_after=batches - 1)
    weights[0]["W_dec"] *= 2  # the opponents, and so the jobs, stay the same
    save_transcoders(lab.folder / "features", weights)
    after = lab.run(RUN)
    assert lab.batches == batches and "resuming" not in lab.err
    assert before != after == lab.run(RUN)


def test_a_damaged_batch_is_measured_again(lab):
    whole, batches = lab.run(RUN), lab.batches
    lab.run(RUN, stop_after=3)
    cut, flipped, _ = lab.kept
    cut.write_bytes(cut.read_bytes()[:100])
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 1
    flipped.write_bytes(data)
    assert lab.run(RUN) == whole and lab.batches == batches - 1


def test_a_replay_and_python_neither_read_nor_write_saved_work(lab):
    lab.run(RUN)
    batches = lab.batches
    shutil.move(lab.folder / "out", lab.folder / "bundle")
    lab.run(RUN, stop_after=batches - 1)
    for file in lab.kept:
        with np.load(file) as batch:
            places, values = batch["places"], batch["values"]
        np.savez(file, places=places, values=values + 1)
    before = lab.kept
    assert lab.cli("experiment", "replay", "bundle").status == 0

    def watch(*_):
        assert lab.kept == before

    lab.batches = 0
    circuit_review.measure(ROUTE | {"id": "c"}, "pairs.json", "tiny", progress=watch)
    assert lab.batches == batches
    circuit_review.audit("circuit.toml", "tiny", "pairs.json", progress=watch)


def test_a_run_needs_no_state_folder(lab, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(lab.folder / "pairs.json"))
    assert lab.run(RUN)


def test_work_abandoned_for_a_month_is_removed(lab):
    lab.run(RUN, stop_after=1)
    lab.run(SWEEP)
    (file,) = lab.kept
    os.utime(file.parent, (0, 0))
    lab.run(SWEEP)
    assert not lab.kept
