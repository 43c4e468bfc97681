"""What lies in a bundle's folder, found without opening anything."""

import os
import posixpath
import stat
from collections.abc import Callable

from .. import limits
from ..errors import InputError, os_cause
from .litter import is_litter

ROWS_FILE = "attribution_replays.json"
CATALOG_FILE = "feature_catalog.json"
PROTOCOL_FILE = "attribution_protocol.json"
POLICY_FILE = "intervention_policy.json"
SOURCES_FILE = "source_module_manifest.json"
PLECTIS_FILES = (SOURCES_FILE, ROWS_FILE, CATALOG_FILE, PROTOCOL_FILE, POLICY_FILE)
CLAIMS_FILE = "circuit_claims.json"
DOCUMENTS = (CLAIMS_FILE, *PLECTIS_FILES)  # any one of these makes a folder a bundle
MANIFEST_FILE = "bundle_manifest.json"
SIGNOFFS = "signoffs"
OUTSIDE = ".."

# Size, two times and the inode: it moves whenever the content may have.
Stamp = tuple[int, int, int, int]


def _outside_digest(path: str) -> bool:
    return is_litter(path) or path == ".git" or path.startswith((SIGNOFFS + "/", ".git/"))


def is_whole(has_file: Callable[[str], bool]) -> bool:
    """Whether a folder has all the documents of one format."""
    return has_file(CLAIMS_FILE) or all(map(has_file, PLECTIS_FILES))


def file_part(ref: str) -> str:
    """An evidence ref may end in `::part` or `#part`."""
    return ref.partition("::")[0].partition("#")[0].strip()


class Folder:
    """A listing, by path relative to the bundle."""

    def __init__(self, path: str) -> None:
        self.root = os.path.realpath(path)
        self.files: dict[str, Stamp] = {}
        self.undigested: dict[str, Stamp] = {}  # scanned for secrets, but no part of the claim
        self.links: dict[str, str] = {}
        self.faults: dict[str, str] = {}
        self._list()
        for link, target in self.links.items():
            if target == OUTSIDE:
                self.faults[link] = "is a link that leaves the bundle"
            elif not os.path.exists(self.absolute(link)):
                self.faults[link] = "is a link that leads nowhere"
            elif link == SIGNOFFS or _outside_digest(target) or _outside_digest(target + "/"):
                self.faults[link] = (
                    "is a link between the evidence and files that the digest leaves out"
                )

    def _list(self) -> None:
        pending, entries, size = [""], 0, 0
        while pending:
            prefix = pending.pop()
            try:
                with os.scandir(self.absolute(prefix)) as listing:
                    for entry in listing:
                        entries += 1
                        if entries > limits.FILES:
                            raise InputError(
                                ".", f"holds more than the limit of {limits.FILES:,} files"
                            )
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(f"{prefix}{entry.name}/")
                        else:
                            size += self._add(prefix + entry.name, entry)
            except OSError as error:
                if not prefix:
                    raise InputError(
                        ".", f"cannot be opened as a bundle: {os_cause(error)}"
                    ) from None
                if not is_litter(prefix):
                    self.faults[prefix] = f"cannot be listed: {os_cause(error)}"
        if size > limits.BUNDLE_BYTES:
            raise InputError(
                ".",
                f"holds {limits.size_text(size)}, past the limit of {limits.size_text(limits.BUNDLE_BYTES)}",
            )

    def _add(self, path: str, entry: os.DirEntry[str]) -> int:
        try:
            info = entry.stat(follow_symlinks=False)
        except FileNotFoundError:  # another reviewer's sign-off, on its way to its final name
            return 0
        if is_litter(path) and not (stat.S_ISREG(info.st_mode) and os.access(entry, os.R_OK)):
            return 0  # a lock that is a link, or another user's swap file: we could publish neither's content
        if not path.isascii() and any("\udc80" <= character <= "\udcff" for character in path):
            self.faults[path.encode("utf-8", "replace").decode()] = "has a name that is not UTF-8"
        elif stat.S_ISREG(info.st_mode):
            group = self.undigested if _outside_digest(path) else self.files
            group[path] = (info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino)
            return info.st_size
        elif stat.S_ISLNK(info.st_mode) and not _outside_digest(path):
            self.links[path] = self._follow(path)
        elif not path.startswith(".git/"):  # git keeps sockets and linked hooks there
            self.faults[path] = "is not a regular file"
        return 0

    def _follow(self, path: str) -> str:
        target = os.path.relpath(os.path.realpath(self.absolute(path)), self.root)
        return OUTSIDE if target.partition("/")[0] == ".." else target

    def absolute(self, path: str) -> str:
        return f"{self.root}/{path}"

    def resolve(self, ref: str) -> str | None:
        """The digested file that a ref names, `OUTSIDE` if it leaves the bundle, or None if there is none."""
        if ref in self.files:
            return ref
        if "\0" in ref:
            return None
        path = posixpath.normpath(ref.replace("\\", "/"))
        if path.startswith(("/", "../")) or path == "..":
            return OUTSIDE
        if is_litter(path):
            return None
        if self.links:
            path = self._follow(path)
        return path if path in self.files or path == OUTSIDE else None

    def cited(self, ref: str) -> str | None:
        """The file behind an evidence ref."""
        if ref in self.files:
            return ref
        path = self.resolve(file_part(ref))
        return None if path == OUTSIDE else path

    def changed_since(self) -> str | None:
        """A digested path that is no longer as it was listed."""
        now = Folder(self.root)
        changed = {*self.files.items()} ^ {*now.files.items()}
        return min(
            [path for path, _ in (*changed, *({*self.links.items()} ^ {*now.links.items()}))],
            default=None,
        )
