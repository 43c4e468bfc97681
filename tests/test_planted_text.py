"""Private text in every field of every format reaches no bundle, report, message or screen."""

import base64
import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import pytest
from msgspec.structs import replace

import circuit_review
from circuit_review.cli.formats import FORMATS
from circuit_review.core.claims.claim import AnyClaim, Claim, Record, Scope
from circuit_review.core.claims.claims_file import load_groups
from circuit_review.core.evidence.graphs.reader import load_graph
from circuit_review.core.signoff.policy import POLICY_NAME, Policy
from circuit_review.core.signoff.record import ReplyStatement, Statement

from . import authors
from .planting import ANY, plantings, type_of
from .screens import every_tab, every_view
from .support import CLAIMS, everything_in

PROMPT = "The zebrafish in tank 3 swims to the"
HOME = "/home/quill/runs/first"
KEY = "AKIA" + "Q7R2M4X9T1B6C3D8"  # it is a key only in upper case
TELLING = ("zebrafish", "quill", KEY[4:10].lower())
PRIVATE = {"prompt": PROMPT, "home": HOME, "key": KEY, "key and home": f"{KEY} {HOME}"}
ALL = ("prompt", "home", "key")
EVIDENT = ("home", "key")
# Only `pack` has the prompts, so nothing after it can tell one from other prose.
AT_ONCE = ("key and home",)

TABLE = [
    row | {"circuit": row["clean"], "empty": row["corrupt"]}
    for row in authors.without(authors.rows(6), "template")
]
PAIRS = [pair | {"template": "t", "positions": {"S": 1}} for pair in authors.pairs_of(TABLE)]
LABELS = {"seed": 1, "position_T": 0, "note": "n"}
SCOPE = authors.SCOPE | {"model": "gemma-2-2b", "pairs": "pairs.jsonl"}
RESULTS = {"inhibition": "inhibition.json", "injection": "injection.json"}
STATED = {
    "route": {**authors.ROUTE, "candidate": ["1.0@S"], "evidence": "table.csv"},
    "circuit": {"groups": {"movers": ["1.0@S"]}, "evidence": "table.csv"},
    "graph": {"graph": "graph.json", "labels": {"0_8_0": "fins"}, **RESULTS},
}
EDGES = {"circuit": "circuit.txt", "evidence": "table.csv"}
WORK = {
    "metadata": {"scan": "gemma-2-2b", "prompt": PROMPT, "slug": "s", "transcoder_list": ["t"]},
    "qParams": {
        "pinnedIds": ["0_7_0", "0_8_0"],
        "supernodes": [["title", "0_7_0"]],
        "clerps": [["0_7_0", "label"]],
    },
    "reviewNotes": {"format_version": 1, "nodes": {"0_7_0": "note"}},
}
EDGE = {"source": "m0", "target": "logits", "score": 1, "in_graph": True, "qkv": "", "pos": ""}
FIRST_EDGE = EDGE | {"source": "input", "target": "m0"}
JSON_CIRCUITS = {
    "canonical": {
        "circuit_format": 1,
        "shape": {"layers": 1, "heads": 1, "parallel": False},
        "edges": {"logits": ["input"]},
        "scores": {"logits": {"input": 1}},
    },
    "EAP-IG": {
        "cfg": {"n_layers": 1, "n_heads": 1, "model_name": "m"},
        "nodes": {"input": {"in_graph": True}},
        "edges": {"input->logits": {"score": 1, "in_graph": True}},
    },
    "EAP-IG nodes": {"nodes": {"m0": True}},
    "ACDC": [["hook_embed", "blocks.0.hook_resid_post", 1]],
    "edge names": ["input->logits"],
    "edge scores": {"input->logits": 1},
}


def write_json(path, document):
    Path(path).write_text(json.dumps(document))


def write_claims(*claims, **scope):
    listed = [{"id": f"c{number}", **claim} for number, claim in enumerate(claims)]
    authors.write_toml({"scope": SCOPE | scope, "claim": listed})


def write_inputs():
    authors.write_table(TABLE)
    authors.write_prompts(PAIRS)
    authors.write_graph(prompt=PROMPT)
    authors.write_interventions()
    write_json("circuit.txt", JSON_CIRCUITS["canonical"])


def python_says(job, *arguments):
    try:
        result = job(*arguments)
    except circuit_review.ReviewError as error:
        return str(error)
    return repr(result) + result._repr_html_() if hasattr(result, "_repr_html_") else ""


# What an author writes. Each of these returns all that is then shown or published.


def packed(cli, *options):
    """A report reads only the bundle, so its bytes stand for every report."""
    shutil.rmtree("out", ignore_errors=True)
    runs = [cli("pack", "claims.toml", "--out", "out", *options), cli("freeze", "claims.toml")]
    return repr(runs) + everything_in(Path("out"))


def in_claim(cli, claim):
    write_claims(claim)
    return packed(cli)


def in_scope(cli, scope):
    write_claims(STATED["route"], **scope)
    return packed(cli)


def in_claims_file(cli, document):
    authors.write_toml(document | {"scope": SCOPE, "claim": [{"id": "c", **STATED["route"]}]})
    return packed(cli)


def in_groups_file(cli, fields):
    return python_says(load_groups, authors.write_toml(fields))


def in_broken_toml(cli, parts):
    text = '["{table}"]\n["{table}"]\n' if parts["table"] else 'a = {{"{key}" = 1, "{key}" = 2}}\n'
    text = text.format(**parts)
    Path("claims.toml").write_text(text)
    Path(POLICY_NAME).write_text(text)
    return packed(cli) + repr(cli("verify", "."))


def in_pairs(name, public=False):
    def shown(cli, first):
        pairs = [first, *(pair | LABELS for pair in PAIRS[1:])]
        write_claims(STATED["route"], pairs=authors.write_prompts(pairs, name), pairs_public=public)
        return packed(cli)

    return shown


def in_circuit(spell):
    def shown(cli, document):
        Path("circuit.txt").write_text(spell(document))
        write_claims(EDGES)
        return packed(cli) + repr(cli("compare", "circuit.txt", "circuit.txt"))

    return shown


def as_graphviz(parts):
    edge = f'"{parts["source"]}" -> "{parts["target"]}" [label="{parts["label"]}"]'
    return f'digraph "{parts["name"]}" {{\n{edge}\n}}'


def in_intervention(cli, result):
    authors.write_interventions(result)
    write_claims(STATED["graph"], STATED["route"] | RESULTS)
    return packed(cli)


def in_graph(*options):
    def shown(cli, work):
        write_json("graph.json", json.loads(Path("graph.json").read_text()) | work)
        write_claims(STATED["graph"], pairs="")
        seen = packed(cli, *options)
        if options:  # the prompt is public, so the explorer may show any prose
            seen += repr([cli("score", "graph.json", "--format", f) for f in ("text", "json")])
            seen += every_view(load_graph("graph.json"))
        return seen

    return shown


# What a reviewer receives, which anyone may have edited.


def reviewed(cli):
    signers = ("--allowed-signers", "allowed_signers")
    commands = [
        *(("--check", "out", "--format", form, "--out", "shown/receipts") for form in FORMATS),
        *(("report", "out", "--out", f"shown/page.{suffix}") for suffix in ("html", "md")),
        *(("diff", "before", "out", "--format", form) for form in ("markdown", "json")),
        *(("verify", "out", *signers, "--format", form) for form in ("text", "json")),
        ("diff", "out", "before"),
        ("passport", "out", "--format", "json"),
    ]
    seen = repr([cli(*command) for command in commands]) + everything_in(Path("shown"))
    return seen + python_says(circuit_review.check, "out") + every_tab("out")


def stored(name, *steps):
    """The value at `steps` in a file of the bundle, and the job that replaces it."""

    def read():
        document = holder = {"file": json.loads(Path("before", name).read_text())}
        *above, last = ("file", *steps)
        for step in above:
            holder = holder[step]
        return document, holder, last

    def value():
        _, holder, last = read()
        return holder[last]

    def shown(cli, planted):
        document, holder, last = read()
        holder[last] = planted
        write_json(Path("out", name), document["file"])
        return reviewed(cli)

    return value, shown


def recorded(kind):
    """The same for the statement in an unsigned record, whose words are read."""

    def path():
        return next(Path("out/signoffs").glob(f"*-{kind}-*"))

    def value():
        return json.loads(base64.b64decode(json.loads(path().read_text())["payload"]))

    def shown(cli, statement):
        payload = base64.b64encode(json.dumps(statement).encode()).decode()
        write_json(path(), json.loads(path().read_text()) | {"payload": payload})
        return reviewed(cli)

    return value, shown


def in_policy(cli, settings):
    settings = {key: value for key, value in settings.items() if value is not None}
    Path(authors.write_toml(settings)).rename(POLICY_NAME)
    commands = [
        ("--check", "out", "--format", "markdown"),
        *(("verify", "out", "--format", form) for form in ("text", "json")),
    ]
    return repr([cli(*command) for command in commands])


def receive_bundle(cli):
    """One claim of each kind, rejected with notes, answered, and changed since."""
    write_claims(*STATED.values(), EDGES)
    assert cli("pack", "claims.toml", "--out", "out").status == 0
    note = ("--note", "No.", "--row-note", "c0=Why?")
    assert cli("sign", "out", "--decision", "reject", "--reviewer", "ann", *note).status == 0
    assert cli("reply", "out", "--author", "bob", "--note", "So.", "--row", "c0").status == 0
    write_claims(*(claim | {"wording": "New."} for claim in (*STATED.values(), EDGES)))
    assert cli("pack", "claims.toml", "--out", "out").status == 0
    shutil.copytree("out", "before")
    Path("allowed_signers").touch()


class Format(NamedTuple):
    kind: object
    document: object  # or, for a file of a bundle, the function that reads it
    shown: Callable
    texts: tuple = ALL
    allowed: Mapping = {}  # by text, the places from which it may be repeated


def own_fields(kind):
    """The first kind of claim stands for the fields that all share. The scope is planted apart."""
    shared = () if kind is AnyClaim.__args__[-1] else Claim.__struct_fields__
    info = type_of(kind)
    return replace(info, fields=[f for f in info.fields if f.name not in (*shared, "scope")])


KINDS = {kind.__struct_config__.tag: own_fields(kind) for kind in AnyClaim.__args__}
PAIR = PAIRS[0] | LABELS
# A prompt that is public may be about a home folder.
PUBLIC_PROMPTS = {"home": ("/clean", "/corrupt", "/metadata/prompt")}
# A message names the file, the column or the node that is missing, though its name be prose.
FILE_KEYS = ("/evidence", "/graph", "/inhibition", "/injection", "/circuit", "/pairs", "/sources/0")
MISSING = {"prompt": (*FILE_KEYS, "/columns/clean", "/labels/(a key)")}
INTERVENTION = {"format_version": 1, "target": " reef", "logit_change": -2, "note": "n"}
DRAWING = {"name": "g", "source": "embed", "target": "<resid_post>", "label": "l"}

AUTHORED = {
    **{
        f"{tag} claim": Format(kind, STATED[tag], in_claim, ALL, MISSING)
        for tag, kind in KINDS.items()
    },
    "claim of edges": Format(KINDS["circuit"], EDGES, in_claim, ALL, MISSING),
    "scope": Format(
        type_of(Scope), SCOPE | {"columns": {"clean": "clean"}}, in_scope, ALL, MISSING
    ),
    "claims file": Format(ANY, {"sources": ["table.csv"]}, in_claims_file, ALL, MISSING),
    "broken TOML": Format(ANY, {"table": "", "key": "k"}, in_broken_toml),
    "groups file": Format(KINDS["circuit"], STATED["circuit"], in_groups_file),
    **{
        name: Format(ANY, PAIR, in_pairs(name))
        for name in ("pairs.jsonl", "object.json", "pairs.csv")
    },
    "public pairs": Format(ANY, PAIR, in_pairs("pairs.csv", True), EVIDENT, PUBLIC_PROMPTS),
    **{
        f"{name} circuit": Format(ANY, document, in_circuit(json.dumps))
        for name, document in JSON_CIRCUITS.items()
    },
    "edge table": Format(ANY, EDGE, in_circuit(lambda row: authors.as_csv([row, FIRST_EDGE]))),
    "Graphviz": Format(ANY, DRAWING, in_circuit(as_graphviz)),
    "intervention": Format(ANY, INTERVENTION, in_intervention),
    "plain intervention": Format(ANY, "text", in_intervention),
    "private graph": Format(ANY, WORK, in_graph()),
    "public graph": Format(ANY, WORK, in_graph("--public-prompt"), EVIDENT, PUBLIC_PROMPTS),
}
RECEIVED = {
    **{
        f"stored {tag} claim": Format(kind, *stored(CLAIMS, "claims", number), AT_ONCE)
        for number, (tag, kind) in enumerate(KINDS.items())
    },
    "stored scope": Format(type_of(Scope), *stored(CLAIMS, "claims", 0, "scope"), AT_ONCE),
    "stored record": Format(type_of(Record), *stored(CLAIMS, "claims", 0, "record"), AT_ONCE),
    "stored source": Format(ANY, *stored(CLAIMS, "sources"), AT_ONCE),
    "stored circuit": Format(ANY, *stored("circuits/c3.json"), AT_ONCE),
    "stored intervention": Format(ANY, *stored("interventions/c2.injection.json"), AT_ONCE),
    "manifest": Format(ANY, *stored("bundle_manifest.json"), AT_ONCE),
    "sign-off": Format(type_of(Statement), *recorded("reject"), AT_ONCE),
    "reply": Format(type_of(ReplyStatement), *recorded("reply"), AT_ONCE),
    "policy": Format(ANY, dict.fromkeys(Policy._fields[:-1]), in_policy, AT_ONCE),
}
PLANTED = AUTHORED | RECEIVED


@pytest.mark.parametrize(
    ("name", "private"), [(name, text) for name in PLANTED for text in PLANTED[name].texts]
)
def test_private_text_in_any_field_is_not_repeated(cli, name, private):
    kind, document, shown, _, allowed = PLANTED[name]
    write_inputs()
    if name in RECEIVED:
        receive_bundle(cli)
        document = document() if callable(document) else document
    # Public prompts are in the bundle by right.
    telling = TELLING[1:] if name.startswith("public") else TELLING
    leaks = []
    for place, planted in plantings(kind, document, PRIVATE[private]):
        write_inputs()
        seen = shown(cli, planted).lower()
        start = max(map(seen.find, telling))
        if start >= 0 and place not in allowed.get(private, ()):
            leaks.append(f"{place}: {seen[max(start - 90, 0) : start + 40]!r}")
    assert not leaks, "\n".join(leaks)


@pytest.mark.parametrize(
    "name", [name for name in AUTHORED if name not in ("groups file", "broken TOML")]
)
def test_each_file_is_packed_before_anything_is_planted(cli, name):
    """Or else one early refusal would hide every later field."""
    write_inputs()
    AUTHORED[name].shown(cli, AUTHORED[name].document)
    assert Path("out", CLAIMS).exists()


def test_a_run_repeats_no_private_label_position_or_folder(cli, home):
    from . import models

    private = {"template": HOME, "note": PROMPT, "quill's key": KEY, "positions": {PROMPT: 1}}
    pairs = [
        pair | private | {"pair_id": f"quill-{pair['pair_id']}"} for pair in models.make_pairs()
    ]
    model = models.save_model("gpt2", home / "quill" / "tiny")
    measured = circuit_review.measure(models.ROUTE, pairs, model)
    review = circuit_review.pack(measured, "out")
    assert review.rows[0].has_table
    shutil.copytree("out", "before")
    Path("allowed_signers").touch()
    results = [
        measured,
        measured.measurements,
        measured.claim,
        measured.prompts,
        measured.passport,
        review,
    ]
    seen = repr(results) + measured._repr_html_() + everything_in(Path("out")) + reviewed(cli)
    assert not [word for word in (*TELLING, pairs[0]["clean"]) if word in seen.lower()]


def test_a_policy_in_the_users_own_home_is_shown_from_there(team, home):
    (team.root / POLICY_NAME).write_text('allowed_signers = "~/signers"')
    assert "~/signers: cannot be read" in team.verify().err
    shutil.copy("allowed_signers", home / "signers")
    team.reject("ann")
    seen = repr([team.verify(), team.verify("--format", "json")])
    assert "1 approval from ~/signers" in seen and str(home) not in seen
