"""Telling a graph and a table from other files by their bytes, without loading NumPy."""

import re

_SNIFFED_BYTES = 1 << 16


def looks_like_graph(data: bytes) -> bool:
    """Judged from the bytes, so that a damaged graph is refused rather than passed over as some other format."""
    text = data.replace(b"\0", b"") if b"\0" in data[:4] else data
    return (
        b'"feature_type"' in text
        or b'"qParams"' in text
        or (b'"nodes"' in text and b'"links"' in text)
    )


def looks_like_table(data: bytes) -> bool:
    """Likewise: a line near the top names two of the runs as fields, or the file has a summary's own key."""
    head = data[:_SNIFFED_BYTES].replace(b"\0", b"").lower()
    field = rb"""(?:^|[,;\t|{\xbf\xfe])\s*"?(clean|corrupt|denoise|noise|circuit)"?\s*(?=[,;\t|]|:\s*[-\dn"]|$)"""
    named = [{*re.findall(field, line)} for line in head.splitlines()[:100]]
    return b'"patch_candidate"' in head or any(
        len(runs) > 1 and runs & {b"denoise", b"noise", b"circuit"} for runs in named
    )
