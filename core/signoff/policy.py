"""A team's rules, from `circuit-review.toml`. Without such a file, finding that out loads nothing."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..bundle.folder import is_whole
from ..claims.levels import Level, level_rank
from ..errors import RefusedError, ReviewError
from ..storage import is_inside
from ..wording import counted
lazy from .policy_file import read_settings

POLICY_NAME = "circuit-review.toml"


class Policy(NamedTuple):
    """What a team demands. The default is what holds without a policy file."""

    allowed_signers: str | None = None  # a path that can be opened from the current folder
    approvals: int = 1
    min_level: Level | None = None
    strict: bool = False
    require_replay: bool = False
    file: str | None = None  # where it was read

    def demands(self, signers: str) -> str:
        """In words. `signers` says whose approvals count."""
        demands = [f"{counted(self.approvals, 'approval')} from {signers}"]
        if self.min_level:
            demands.append(f"at least {self.min_level}")
        if self.strict:
            demands.append("every cited file")
        if self.require_replay:
            demands.append("a replay")
        return ", ".join(demands)

    def tightened(
        self, approvals: int = 1, min_level: Level | None = None, strict: bool = False
    ) -> Policy:
        """The stricter of each pair, so that a flag never loosens the policy."""
        return self._replace(
            approvals=max(self.approvals, approvals),
            min_level=max(self.min_level, min_level, key=level_rank),
            strict=self.strict or strict,
        )


class PolicySearch(NamedTuple):
    file: str | None
    ignored: list[str]  # policy files that lie inside a bundle


def find_policy(paths: Iterable[str]) -> PolicySearch:
    """The policy of the repository that holds the current folder, or else of the one with `paths`."""
    here = _current_folder()
    ignored: dict[str, None] = {}

    def shown(file: str) -> str:
        return os.path.relpath(file) if here else file

    def nearest(folders: Iterable[str]) -> str | None:
        for folder in folders:
            file = os.path.join(folder, POLICY_NAME)
            if not os.path.lexists(file):
                continue
            if not lies_in_bundle(file):
                return file
            ignored[shown(file)] = None
        return None

    own = nearest(list(_repository_roots(here)) or [here]) if here else None
    found = {own}
    for path in paths:
        # A repository nested in ours, such as a submodule, cannot bring rules of its own.
        if not own or not is_inside(path, os.path.dirname(own)):
            found.add(nearest(_repository_roots(os.path.realpath(path))))
    files = sorted(shown(file) for file in found if file)
    if len(files) > 1:
        raise ReviewError(f"both {files[0]} and {files[1]} could apply; name one with --policy")
    return PolicySearch(files[0] if files else None, list(ignored))


def load_policy(file: str | None) -> Policy:
    if file is None:
        return Policy()
    if not file:
        raise ReviewError("the name of the policy file is empty")
    if lies_in_bundle(file):
        raise RefusedError(f"{file} lies inside a bundle, and trust never comes from there")
    return Policy(**read_settings(file), file=file)


def lies_in_bundle(file: str) -> bool:
    """As its path is written, or once links are followed."""
    parents = {
        os.path.dirname(os.path.abspath(file)),
        os.path.realpath(os.path.dirname(file)),
        os.path.dirname(os.path.realpath(file)),
    }
    return any(_is_whole_bundle(folder) for parent in parents for folder in _upwards(parent))


def _current_folder() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:  # it was removed, as a bundle's folder is when it is packed again
        return None


def _is_whole_bundle(folder: str) -> bool:
    return is_whole(lambda name: os.path.lexists(os.path.join(folder, name)))


def _repository_roots(start: str) -> Iterator[str]:
    """The nearest first. In a submodule or a linked worktree, `.git` is a file."""
    return (folder for folder in _upwards(start) if os.path.lexists(os.path.join(folder, ".git")))


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        yield folder
