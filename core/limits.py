"""Input past these limits is refused before it is read. docs/formats.md lists them."""

MIB = 1 << 20
GIB = 1 << 30

FILES = 100_000
BUNDLE_BYTES = 16 * GIB
DOCUMENT_BYTES = 256 * MIB
GRAPH_BYTES = 2 * GIB
UNPACKED_BYTES = 2 * GIB
ARCHIVE_DEPTH = 5
SMALL_FILE_BYTES = 64 * MIB
POLICY_BYTES = 1 * MIB
ROWS = 100_000
LINKS = 20_000_000
PAIRS = 1_000_000
COLUMNS = 500
CIRCUIT_BYTES = 256 * MIB
CIRCUIT_EDGES = 3_000_000
LAYERS = 256
HEADS = 256
JOB_SUMMARY_BYTES = (
    1_000_000  # GitHub refuses a step's summary past 1 MiB, and the step may add to it
)


def size_text(size: int) -> str:
    return f"{size / GIB:.3g} GiB" if size >= GIB else f"{size / MIB:.3g} MiB"
