"""What is written is read back, and a damaged file gives a result or a message that names it."""

import base64
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import to_builtins

from circuit_review.core.claims.circuit_files import circuit_bytes, load_circuit, read_circuit
from circuit_review.core.claims.claim import (
    Baseline,
    CircuitClaim,
    Direction,
    Effect,
    RouteClaim,
    Scope,
)
from circuit_review.core.claims.claims_file import load_claims, load_groups
from circuit_review.core.claims.levels import Level
from circuit_review.core.claims.prompt_files import load_prompts
from circuit_review.core.errors import InputError
from circuit_review.core.evidence.graphs.reader import load_graph, read_graph
from circuit_review.core.evidence.graphs.saved_work import with_work
from circuit_review.core.evidence.interventions import judge_intervention, publishable
from circuit_review.core.signoff.policy import Policy, load_policy

from . import authors
from .screens import every_tab, every_view
from .support import ROOT
from .test_planted_text import (
    EDGE,
    FIRST_EDGE,
    INTERVENTION,
    JSON_CIRCUITS,
    PAIR,
    STATED,
    WORK,
)
from .test_properties import replace_anywhere

STORED = ROOT / "tests/stored/v2"
# As `json.dumps` escapes them, these are TOML strings too.
texts = st.text(st.characters(max_codepoint=0xD7FF, exclude_characters="\x7f"), max_size=12)
words = st.text(st.characters(categories=["L"], max_codepoint=0xD7FF), min_size=1, max_size=6)
phrases = st.lists(words | st.sampled_from([*",;\"'|\t\n#"]), max_size=4).map(" ".join)
names = st.lists(texts, max_size=3).map(tuple)


def as_toml(document):
    return Path(authors.write_toml(document)).read_text()


# Round trips


@pytest.mark.parametrize("name", authors.PROMPT_FILES)
@given(st.lists(st.tuples(words, phrases, words), min_size=1, max_size=4), st.integers(-9, 99))
def test_prompts_are_read_back_in_every_format(name, parts, index):
    written = [
        (f"{first} {middle}", f"{middle} {last}", f" {last}") for first, middle, last in parts
    ]
    records = [
        {"clean": clean, "corrupt": corrupt, "answer": answer, "position_S": index}
        for clean, corrupt, answer in written
    ]
    pairs = load_prompts(authors.write_prompts(records, name), Scope()).pairs
    assert [(pair.clean, pair.corrupt, *pair.answers) for pair in pairs] == written
    assert all(pair.positions == {"S": index} for pair in pairs)


claims = st.builds(
    RouteClaim,
    wording=texts,
    level=st.sampled_from(Level),
    candidate=names,
    exclusions=names,
    position=st.integers(-99, 99) | texts,
    direction=st.sampled_from(Direction),
    effect=st.sampled_from(Effect),
    doses=st.lists(st.floats(-100, 100), max_size=3).map(tuple),
) | st.builds(
    CircuitClaim,
    limits=texts,
    top=st.integers(1, 10**6),
    groups=st.dictionaries(texts, names, max_size=2),
    baseline=st.sampled_from(Baseline),
)


@given(claims)
def test_a_claim_is_read_back(claim):
    fields = json.loads(json.dumps(to_builtins(claim)))
    scope = fields.pop("scope")
    stated = {key: value for key, value in fields.items() if value is not None}
    assert load_claims(authors.write_toml({"scope": scope, "claim": [stated]})).claims == (claim,)


@given(words, st.integers(1, 99), st.sampled_from(Level), st.booleans(), st.booleans())
def test_a_policy_is_read_back(signers, approvals, level, strict, replay):
    policy = Policy(signers, approvals, level, strict, replay, "claims.toml")
    settings = {key: value for key, value in policy._asdict().items() if key != "file"}
    assert load_policy(authors.write_toml(settings)) == policy


def test_a_reply_is_read_back(team):
    team.reject("ann")

    @given(words, phrases)
    def run(first, rest):
        note = f"{first} {rest}".strip()
        done = team.cli("reply", team.bundle, "--author", "cat", f"--note={note}")
        assert done.status == 0, done
        (reply,) = team.history().replies
        (team.bundle / "signoffs" / reply.file).unlink()
        assert reply.note == note

    run()


# Damage


def read_circuit_twice(path):
    circuit = load_circuit(path)
    assert read_circuit(circuit_bytes(circuit), "stored") == circuit


def read_intervention(path):
    graph, data = load_graph(authors.write_graph()), Path(path).read_bytes()
    found = judge_intervention(data, path, "inhibition", graph, [1])
    public = publishable(data, path, graph)
    assert public is None or judge_intervention(public, path, "inhibition", graph, [1]) == found


def read_and_save_work(path):
    graph = load_graph(path)
    assert every_view(graph).replace("\n", "").isprintable()
    if graph.nodes:
        work = graph.editor.note(graph.editor.pin(graph.work, 0), 0, "new")
        assert read_graph(with_work(Path(path).read_bytes(), path, work), path).work == work


def with_graph(work):
    return json.dumps(json.loads(Path(authors.write_graph()).read_text()) | work)


def as_table(rows):
    rows = [row if isinstance(row, dict) else {} for row in rows] or [{}]
    lines = (",".join(map(str, cells)) for cells in (rows[0], *(row.values() for row in rows)))
    return "\n".join(lines)


def read_pairs(path):
    load_prompts(path, Scope())


PAIRS = [PAIR | {"answer_id": 5}, PAIR | {"pair_id": "b", "answers": [" a", 7]}]
POLICY = {"allowed_signers": "keys", "approvals": 2, "min_level": "slice", "strict": True}
CLAIMS = [{"id": kind, **claim} for kind, claim in STATED.items()]
# Each format's document, how it is written, and how it is read.
FORMATS = {
    **{name: (each, json.dumps, read_circuit_twice) for name, each in JSON_CIRCUITS.items()},
    "edge objects": ([EDGE, FIRST_EDGE], json.dumps, read_circuit_twice),
    "edge lines": ([EDGE, FIRST_EDGE], authors.as_json_lines, read_circuit_twice),
    "edge table": ([EDGE, FIRST_EDGE], as_table, read_circuit_twice),
    "Graphviz": (
        ["embed", "<a0.1_q>"],
        lambda ends: "digraph {\n" + " -> ".join(map(json.dumps, ends)) + " [penwidth=1];\n}",
        read_circuit_twice,
    ),
    "groups": (STATED["circuit"], as_toml, load_groups),
    "prompt lines": (PAIRS, authors.as_json_lines, read_pairs),
    "prompt object": ({"prompts": PAIRS, "word_idxs": {"S": 1}}, json.dumps, read_pairs),
    "prompt table": ([authors.without(PAIRS, "positions")[0]], as_table, read_pairs),
    "claims": ({"scope": authors.SCOPE, "claim": CLAIMS}, as_toml, load_claims),
    "policy": (POLICY, as_toml, load_policy),
    "intervention": (INTERVENTION, json.dumps, read_intervention),
    "saved work": (WORK, with_graph, read_and_save_work),
}
SLIPS = st.binary(max_size=2) | st.sampled_from(
    [mark.encode() for mark in (*"\"'{}[],.;=\\\n\r\0-", "->", "\ufeff", "\xa0", "9" * 5000)]
)


def damaged(data, document, spell):
    """The file with one value replaced, or with a few bytes typed over, or cut short."""
    document = json.loads(json.dumps(document))
    if data.draw(st.booleans()):
        replace_anywhere(data, document)
        return spell(document).encode("utf-8", "surrogatepass")
    content = spell(document).encode()
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.sampled_from([start, start + 1, len(content)]))
    return content[:start] + data.draw(SLIPS) + content[end:]


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_file_gives_a_result_or_a_message(name):
    document, spell, read = FORMATS[name]
    Path("file").write_text(spell(document))
    read("file")

    @given(st.data())
    def run(data):
        Path("file").write_bytes(damaged(data, document, spell))
        try:
            read("file")
        except InputError as error:
            assert error.file == "file" and error.cause

    run()


def test_a_damaged_manifest_gives_a_verdict(cli, copy):
    manifest = json.loads((STORED / "bundle/bundle_manifest.json").read_text())

    @given(st.data())
    def run(data):
        bundle = copy(STORED / "bundle", to="bundle")
        (bundle / "bundle_manifest.json").write_bytes(damaged(data, manifest, json.dumps))
        done = cli("--check", bundle, "--no-cache")
        assert done.status in (0, 1) or "bundle_manifest.json" in done.out, done

    run()


@pytest.mark.parametrize("kind", ["reject", "reply"])
def test_any_value_in_a_record_of_format_2_is_shown_and_approves_nothing(cli, copy, kind):
    bundle = copy(STORED / "bundle", to="bundle")
    for approval in bundle.glob("signoffs/*-approve-*"):
        approval.unlink()
    (bundle / "notes.txt").write_text("So that the record is compared with the claims.")
    (path,) = bundle.glob(f"signoffs/*-{kind}-*")
    envelope = json.loads(path.read_text()) | {"signatures": []}  # unsigned, so its words are read
    statement = json.loads(base64.b64decode(envelope["payload"]))

    @given(st.data())
    def run(data):
        payload = base64.b64encode(damaged(data, statement, json.dumps)).decode()
        path.write_text(json.dumps(envelope | {"payload": payload}))
        signers = ("--allowed-signers", STORED / "allowed_signers")
        assert cli("verify", bundle, *signers).status == 1
        assert cli("report", bundle, *signers, "--out", "page.html").status == 0
        assert every_tab(bundle).replace("\n", "").isprintable()

    run()


# As people save and type them


@pytest.mark.parametrize("title", ["position_S2", "Position S2"])
def test_whole_numbers_that_pandas_wrote_as_floats_are_indexes(title):
    records = [
        {"clean": "a", "answer_id": 5335.0, title: 4.0},
        {"clean": "b", "answer_id": 7, title: float("nan")},
    ]
    first, second = load_prompts(authors.write_prompts(records), Scope()).pairs
    assert (first.answers, first.positions, first.labels) == ((5335,), {"S2": 4}, {})
    assert (second.positions, second.labels) == ({}, {})


def test_a_keyword_of_a_claim_may_be_in_any_case():
    path = authors.write_claim(effect="Suppresses", receiver_input="Q ")
    (claim,) = load_claims(path).claims
    assert (claim.effect, claim.receiver_input) == (Effect.SUPPRESSES, "q")
    with pytest.raises(InputError, match="write resample or mean"):
        load_claims(authors.write_claim(baseline="zero"))


@pytest.mark.parametrize("read", [load_claims, load_groups, load_policy])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("strict =\xa0true", "column 9 has a no-break space"),
        ("min_level = “slice”", "column 13 has a curly quote"),
        ("[scope]", 'cannot declare "scope" twice'),
    ],
)
def test_a_slip_in_toml_is_named_with_its_line(read, line, cause):
    Path("file").write_text(f"[scope]\n{line}\n")
    with pytest.raises(InputError, match=f"^file:2: is not valid TOML: {cause}"):
        read("file")


@pytest.mark.parametrize("read", [read_pairs, load_circuit])
def test_a_code_fence_above_json_is_named(read):
    Path("file").write_text(f"```json\n{json.dumps([PAIR | EDGE], indent=1)}\n```")
    with pytest.raises(InputError, match=r"^file:1: this line is not JSON"):
        read("file")
