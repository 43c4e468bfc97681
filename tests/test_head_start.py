"""The console checks its first bundle in a second process, while Textual loads."""

import os
import signal
import time

import pytest

from circuit_review.core import head_start as module
from circuit_review.core.errors import ReviewError
from circuit_review.core.gates.options import Options
from circuit_review.core.head_start import head_start
from circuit_review.core.review.check import inspect_bundle

from .support import BUNDLES

pytestmark = [
    pytest.mark.skipif(not module.FORKS, reason="nothing is forked on this system"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning"),
]


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(module, "core_count", lambda: 2)


@pytest.mark.parametrize("name", sorted(path.name for path in BUNDLES.iterdir() if path.is_dir()))
def test_every_kind_of_bundle_comes_back_from_the_other_process(name):
    def job():
        return os.getpid(), inspect_bundle(str(BUNDLES / name), Options())

    with head_start(job) as result:
        process, inspection = result()
    assert process != os.getpid()
    assert inspection.review == job()[1].review
    assert inspection.judgement.documents == job()[1].judgement.documents


def test_the_job_runs_here_if_the_other_process_is_killed():
    parent = os.getpid()

    def job():
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return "done here"

    with head_start(job) as result:
        assert result() == "done here"


def test_a_failure_reaches_the_caller():
    def job():
        raise ReviewError("the cause")

    with head_start(job) as result, pytest.raises(ReviewError, match="the cause"):
        result()


def test_leaving_stops_the_other_process():
    source, sink = os.pipe()
    with head_start(lambda: time.sleep(600)):
        os.close(sink)
    assert os.read(source, 1) == b""  # its copy of the pipe has closed
    os.close(source)
