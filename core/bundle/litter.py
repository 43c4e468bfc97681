"""Files that editors, interpreters and file managers leave behind."""

import re

# No plain `*.lock` or `*.bak`: a file such as uv.lock may be evidence.
_FILE = re.compile(
    r"""
      \.DS_Store | \._.*                                  # macOS
    | Thumbs\.db | [Dd]esktop\.ini | .*:Zone\.Identifier  # Windows
    | \.(.*\.)?sw[a-px] | \..*\.kate-swp                  # Vim, nano and Kate
    | .*~ | \.\#.* | \#.*\#                               # backups; Emacs locks and autosaves
    | \.~lock\..*\# | ~\$.*                               # LibreOffice and Microsoft Office locks
    | \.nfs[0-9a-f]+                                      # deleted on NFS while still open
    """,
    re.VERBOSE,
)
_FOLDERS = frozenset(
    ("__pycache__", ".ipynb_checkpoints", "__MACOSX", ".pytest_cache", ".mypy_cache", ".ruff_cache")
)


def is_litter(path: str) -> bool:
    """`path` is relative to the bundle. A folder's path ends in a slash."""
    parts = path.split("/")
    return not _FOLDERS.isdisjoint(parts) or _FILE.fullmatch(parts[-1]) is not None
