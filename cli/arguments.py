"""The parser, and the options that several commands share."""

import argparse
import os
from functools import partial
from typing import NoReturn, cast

from circuit_review.core.claims.levels import Level, parse_level
from circuit_review.core.errors import ReviewError
from circuit_review.core.gates.options import Options
from circuit_review.core.signoff.policy import POLICY_NAME, Policy, find_policy, load_policy
from circuit_review.core.wording import suggestion
lazy from circuit_review.core.signoff.signers import load_signers
lazy from circuit_review.core.signoff.store import Store

from .commands import COMMANDS
from .output import complain

Arguments = argparse.Namespace
# All that we print is English, and argparse would spend a twentieth of a small check seeking translations.
vars(argparse)["_"] = lambda message: message


class Parser(argparse.ArgumentParser):
    def __init__(
        self, command: str, example: str, about: str = "", usage: str | None = None
    ) -> None:
        super().__init__(
            prog=f"circuit-review {command}".strip(),
            usage=usage,
            description=about or COMMANDS[command][0].upper() + COMMANDS[command][1:] + ".",
            epilog="examples:\n  " + example.replace("\n", "\n  "),
            formatter_class=partial(
                argparse.RawDescriptionHelpFormatter, width=80, max_help_position=28
            ),
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        if unknown := message.partition("unrecognized arguments: ")[2].split():
            message += suggestion(unknown[0].partition("=")[0], list(self._option_string_actions))
        complain(f"{message} (see `{self.prog} --help`)")
        raise SystemExit(2)

    def add_format(self, *formats: str) -> None:
        names = formats or ("text", "json")
        self.add_argument(
            "--format",
            choices=names,
            default="text",
            type=str.lower,
            metavar="F",
            help=", ".join(names),
        )

    def add_policy_option(self) -> None:
        remark = f"the team's rules (default: the repository's {POLICY_NAME})"
        self.add_argument("--policy", metavar="FILE", help=remark)

    def add_gate_options(self) -> None:
        self.add_policy_option()
        group = self.add_argument_group("what must hold, beyond the policy")
        group.add_argument(
            "--strict", action="store_true", help="block a bundle that lacks a file that it cites"
        )
        group.add_argument(
            "--min-level",
            type=_level,
            metavar="LEVEL",
            help="pattern, contributor, slice or stable",
        )
        group.add_argument(
            "--negative-cases", metavar="DIR", help="also run the eight negative cases in DIR"
        )

    def add_signoff_options(self, *names: str) -> None:
        group = self.add_argument_group("sign-offs")
        group.add_argument(
            "--signoffs", metavar="DIR", help="keep them in DIR, not in BUNDLE/signoffs"
        )
        if "key" in names:
            group.add_argument(
                "--key",
                metavar="FILE",
                help="SSH key (default: git's signing key, else the agent's)",
            )
        if "reviewer" in names:
            remark = "your name (default: your key's, among the signers)"
            group.add_argument("--reviewer", metavar="NAME", help=remark)
        if "signers" in names:
            group.add_argument(
                "--allowed-signers", metavar="FILE", help="whose keys count, in ssh-keygen's format"
            )

    def _model_group(self) -> argparse._ArgumentGroup:
        group = self.add_argument_group("running a model")
        group.add_argument(
            "--device", default="auto", help="cpu, cuda, mps... (default: a GPU where there is one)"
        )
        return group

    def add_measuring_options(self) -> None:
        remark = "leave out the pairs that cannot be measured, and record that"
        self._model_group().add_argument("--exclude-unusable", action="store_true", help=remark)

    def add_replay_options(self) -> None:
        group = self._model_group()
        group.add_argument(
            "--pairs", metavar="FILE", help="the prompts to replay, where the bundle withholds them"
        )
        group.add_argument(
            "--model", metavar="NAME", help="your own copy of the model to replay on, or a hub name"
        )
        group.add_argument(
            "--transcoders", metavar="DIR", help="your own copy of the claim's transcoders"
        )


def team_policy(arguments: Arguments) -> Policy:
    """The policy for the bundles that the command names, tightened by its flags. It is read once."""
    given = vars(arguments)
    if "team_policy" not in given:
        policy = load_policy(_policy_file(arguments)).tightened(
            given.get("approvals", 1), given.get("min_level"), given.get("strict", False)
        )
        if given.get("allowed_signers") is not None:
            policy = policy._replace(allowed_signers=arguments.allowed_signers)
        given["team_policy"] = policy
    return cast(Policy, given["team_policy"])


def _policy_file(arguments: Arguments) -> str | None:
    given = vars(arguments)
    # The examples are no part of a team's work.
    if arguments.policy is not None or given.get("demo"):
        return cast(str | None, arguments.policy)
    paths = (
        [arguments.bundle] if "bundle" in given else given.get("paths", given.get("bundles", []))
    )
    search = find_policy(paths)
    for file in search.ignored:
        complain(f"{file} is ignored: it lies inside a bundle, and trust never comes from there")
    return search.file


def gate_options(arguments: Arguments) -> Options:
    if arguments.negative_cases is not None and not os.path.isdir(arguments.negative_cases):
        raise ReviewError(
            f"{arguments.negative_cases}: --negative-cases needs a folder, and there is none here"
        )
    policy = team_policy(arguments)
    return Options(policy.strict, policy.min_level, None, arguments.negative_cases)


def signoff_store(arguments: Arguments) -> Store:
    signers = team_policy(arguments).allowed_signers
    if signers is not None:
        load_signers(signers)  # a fault in it stops the command before any work
    return Store(arguments.signoffs, signers)


def at_least_one(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number of 1 or more")
    return int(text)


def path_suggestion(path: str) -> str:
    """For a path that does not exist: the command or the neighbour that it most resembles."""
    if path in COMMANDS:
        return f"; the command `{path}` goes before any option"
    folder, name = os.path.split(os.path.normpath(path))
    try:
        neighbours = os.listdir(folder or ".")
    except OSError, ValueError:
        neighbours = []
    return suggestion(
        name, neighbours if folder else [*neighbours, *COMMANDS, "--check", "--demo", "--help"]
    )


def _level(text: str) -> Level:
    try:
        return parse_level(text)
    except ReviewError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
