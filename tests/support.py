"""What the tests share, apart from fixtures."""

import base64
import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from hypothesis import strategies as st

from benchmarks.inputs import edit
from benchmarks.measure import COMMAND
from circuit_review.core import api
from circuit_review.core.storage import sha256

ROOT = Path(__file__).parent.parent
BUNDLES = ROOT / "fixtures/bundles"
STORED = ROOT / "tests/stored/v1"
FORMAT_1 = {f"v1-{name}": STORED / name for name in ("measured", "graph", "bundle")}
CLAIMS = "circuit_claims.json"
ROWS, CATALOG, PROTOCOL = (
    "attribution_replays.json",
    "feature_catalog.json",
    "attribution_protocol.json",
)
POLICY, MANIFEST = "intervention_policy.json", "source_module_manifest.json"
DOCUMENTS = (ROWS, CATALOG, PROTOCOL, POLICY, MANIFEST)
# Each example with each of its documents. The one that lists the rows comes up most often.
example_documents = st.sampled_from(
    [
        *((name, file) for name in ("toy", "v1-measured", "v1-graph") for file in DOCUMENTS),
        *((name, ROWS) for name in ("toy", "v1-measured", "v1-graph") * 2),
        *((name, CLAIMS) for name in ("gpt2-wrong-claim", "gpt2-26-heads", "synthetic-graph") * 4),
    ]
)
DELETE = object()
TOKEN = "hf_" + "Zq7" * 12  # in pieces, so that no scanner finds a key in this file

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from(
        [
            10**400,
            -1,
            0,
            1e308,
            5e-324,
            "",
            " ",
            "\ud800",
            "\0",
            "../x",
            "[/INST]",
            "\x1b[2J",
            "E",
            ".",
        ]
    ),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=4,
)


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def spawn(*arguments, prefix=(), **options):
    done = subprocess.run(
        [*prefix, COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Done(done.returncode, done.stdout, done.stderr)


def without_privileges():
    """A command prefix under which file permissions bind even root."""
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def put(path, place, value):
    """Set or delete the value at a place such as "modules/0/sha256_match"."""
    edit(path, lambda document: put_in(document, place, value))


def put_in(document, place, value):
    steps = (
        [int(step) if step.isdigit() else step for step in place.split("/")]
        if isinstance(place, str)
        else place
    )
    for step in steps[:-1]:
        document = document[step]
    if value is DELETE:
        del document[steps[-1]]
    else:
        document[steps[-1]] = value


def in_row(bundle, place, value, row=0):
    put(bundle / ROWS, f"attribution_replays/{row}/{place}", value)


def places(value, above=()):
    """Every place in a document, with its value."""
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, item in items:
        yield (*above, key), item
        yield from places(item, (*above, key))


def check(bundle, **options):
    return api.run_attribution_bundle(bundle, cache=False, **options)


def codes(bundle, **options):
    return {
        finding["error_code"].removeprefix("INTERPRETABILITY_")
        for finding in check(bundle, **options)["findings"]
    }


def records(folder):
    """The predicates of the sign-offs in a folder, oldest first."""
    envelopes = (json.loads(path.read_text()) for path in folder.glob("*.json"))
    predicates = (json.loads(base64.b64decode(each["payload"]))["predicate"] for each in envelopes)
    return sorted(predicates, key=lambda predicate: predicate["time"])


def everything_in(*folders):
    return "".join(
        str(path.name) + path.read_text(errors="replace")
        for f in folders
        for path in f.rglob("*")
        if path.is_file()
    )


def cover_up(bundle, name):
    """Give an edited file its new digest in the manifest, as a careful forger would."""
    path = Path(bundle, "bundle_manifest.json")
    manifest = json.loads(path.read_text())
    manifest["files"][name] = sha256(Path(bundle, name).read_bytes())
    path.write_text(json.dumps(manifest))
