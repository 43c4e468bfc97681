import os
import shutil
import subprocess
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from circuit_review.cli.main import main

from .support import BUNDLES, FORMAT_1, Done
from .team import Team

# Each core has its own worker, and PyTorch's threads spin while they wait for one that is busy.
os.environ["OMP_NUM_THREADS"] = "1"

_shared = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_shared)
settings.register_profile("long", max_examples=5000, **_shared)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, tmp_path, monkeypatch):
    """No test sees the user's keys, agent, settings or caches, or can reach a model hub."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("XDG_", "SSH_", "GIT_", "HF_")) or name in ("NO_COLOR", "VISUAL"):
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": folder,
        "GIT_CONFIG_NOSYSTEM": 1,
        "HF_HUB_OFFLINE": 1,
        "LC_ALL": "C.UTF-8",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("CIRCUIT_REVIEW_ASCII", "")  # so that `--ascii` is undone
    monkeypatch.setattr("circuit_review.cli.output._locale_encoding", lambda: "UTF-8")
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        status = main([*map(str, arguments)])
        return Done(status, *capsys.readouterr())

    return run


@pytest.fixture
def copy(tmp_path):
    """A writable copy of an example bundle; asking again resets it."""

    def make(name="toy", to=None):
        shutil.rmtree(folder := tmp_path / (to or name), ignore_errors=True)
        return shutil.copytree(
            FORMAT_1.get(name) or BUNDLES / name,
            folder,
            ignore=shutil.ignore_patterns("__pycache__"),
        )

    return make


@pytest.fixture
def bundle(copy):
    return copy()


@pytest.fixture
def signers(tmp_path):
    (path := tmp_path / "allowed_signers").touch()
    return path


@pytest.fixture
def new_key(tmp_path, signers):
    """Makes a key, and trusts it for the given names."""

    def make(*names, passphrase=""):
        path = tmp_path / f"key{len([*tmp_path.glob('key*.pub')])}"
        subprocess.run(
            [
                "ssh-keygen",
                "-q",
                "-t",
                "ed25519",
                "-a",
                "1",
                "-N",
                passphrase,
                "-C",
                "",
                "-f",
                path,
            ],
            check=True,
        )
        with signers.open("a") as file:
            file.writelines(f"{name} {path.with_suffix('.pub').read_text()}" for name in names)
        return path

    return make


@pytest.fixture
def team(tmp_path, cli, new_key):
    return Team(tmp_path, cli, new_key)


@pytest.fixture
def agent(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        process = subprocess.Popen(
            ["ssh-agent", "-D", "-a", f"{folder}/socket"], stdout=subprocess.PIPE
        )
        process.stdout.readline()
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{folder}/socket")
        yield lambda key: subprocess.run(["ssh-add", "-q", key], check=True)
        process.terminate()
        process.communicate()


@pytest.fixture
def sign(cli, bundle):
    def run(name, key=None, decision="approve", *more):
        keys = ["--key", key] if key else []
        return cli(
            "sign",
            bundle,
            "--decision",
            decision,
            "--reviewer",
            name,
            "--note",
            "why",
            *keys,
            *more,
        )

    return run


@pytest.fixture
def verify(cli, bundle, signers):
    return lambda *more: cli("verify", bundle, "--allowed-signers", signers, *more)
