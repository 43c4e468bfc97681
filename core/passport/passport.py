"""Assembles a passport from a table or from summary figures."""

from collections.abc import Iterator

from .. import limits
from ..bundle.rows import given
from ..errors import InputError
from ..jsonio import Json, finite, strings
from ..privacy import REDACTED, quote, redact
from ..storage import read_file
from . import levels
from .figures import Figures
from .levels import rounded
from .stamps import SCOPE_KEYS, group_pairs, stamp_status, stamp_tests
from .table import DISCOVERY, HOLDOUT, LARGEST_VALUE, Table, read_evidence, without_prose
from .types import Passport, claim_scope

_MOST_GROUPS = 64
_SUMMARY_RUNS = {"patch_candidate": "denoise", "patch_rival": "rival_denoise", "patch_joint": "joint_denoise"}
_SUMMARY_REQUIRED = ("clean", "corrupt", "patch_candidate", "ablate_candidate")
_SUMMARY_OPTIONAL = ("patch_rival", "patch_joint", "route_blocked_patch", "holdout_restoration", "baseline_spread")


def file_passport(path: str) -> Passport:
    evidence = read_evidence(read_file(path, limits.DOCUMENT_BYTES), path)
    return table_passport(Figures(evidence), {}) if isinstance(evidence, Table) else summary_passport(evidence, path)


def table_passport(figures: Figures, claim: Json, in_bundle: bool = False) -> Passport:
    value = {name: figure["value"] for name, figure in figures.reported.items()}
    tests = stamp_tests(figures, claim)
    for test in tests["stability"]:
        test["name"] = redact(test["name"])
    stamps = {stamp: stamp_status(each) for stamp, each in tests.items()}
    passport = _graded(value, value["denoise"] if figures.is_holdout else None, stamps)
    groups = dict(_groups(figures, in_bundle))
    notes = [*_explanations(figures, value)]
    if unused := sorted(figures.table.labels.keys() - {"pair_id", "split", "index", *groups}):
        notes.append(f"Columns not used, being neither runs nor groups: {', '.join(map(quote, unused))}.")
    passport["claim"] = _described(claim)
    passport["split"], passport["pairs"] = HOLDOUT if figures.is_holdout else DISCOVERY, figures.pairs
    passport["figures"], passport["tests"] = figures.reported, tests
    passport["groups"], passport["notes"] = {redact(name): each for name, each in groups.items()}, notes
    return passport


def summary_passport(summary: Json, file: str) -> Passport:
    if "nodes" in summary and "links" in summary:
        raise InputError(file, "is an attribution graph, which `circuit-review score` reads")
    runs = {}
    for key in (*_SUMMARY_REQUIRED, *_SUMMARY_OPTIONAL):
        if (number := finite(summary.get(key))) is not None and abs(number) < LARGEST_VALUE:
            runs[key] = number
        elif key in _SUMMARY_REQUIRED or summary.get(key) is not None:
            raise InputError(file, f"the summary's `{key}` is {'not a usable number' if key in summary else 'missing'}")
    if runs.get("baseline_spread", 0) < 0:
        raise InputError(file, "the summary's `baseline_spread` is negative")
    if abs(gap := runs["clean"] - runs["corrupt"]) < levels.SMALLEST_GAP:
        raise InputError(file, "clean and corrupt are equal, so no effect can be normalised")
    named = {**_SUMMARY_RUNS, "route_blocked_patch": "route_blocked"}
    value = {name: (runs[key] - runs["corrupt"]) / gap for key, name in named.items() if key in runs}
    value |= {"gap": gap, "noise": (runs["clean"] - runs["ablate_candidate"]) / gap}
    if runs.keys() >= _SUMMARY_RUNS.keys():
        value["interaction"] = (value["joint_denoise"] - value["denoise"] - value["rival_denoise"]) * gap
    if "baseline_spread" in runs:
        value["baseline_spread"] = runs["baseline_spread"]
    passport = _graded({name: rounded(number) for name, number in value.items()}, runs.get("holdout_restoration"), {})
    passport["notes"].append("A summary earns a grade but no stamps, so its level stays low. Give per-pair evidence.")
    if unused := sorted(summary.keys() - {*_SUMMARY_REQUIRED, *_SUMMARY_OPTIONAL}):
        passport["notes"].append(f"Keys not used: {', '.join(map(quote, unused[:20]))}.")
    return passport


def _graded(value: dict[str, float], holdout_restoration: float | None, stamps: dict[str, str]) -> Passport:
    grade = levels.grade(value, holdout_restoration)
    return Passport(
        grade=grade,
        level=levels.level(grade, stamps),
        stamps=stamps,
        restoration=value["denoise"],
        necessity_loss=value["noise"],
        blocked_restoration=value.get("route_blocked"),
        interaction=value.get("interaction"),
        baseline_spread=value.get("baseline_spread"),
        evidence_status="recorded",
        claim={},
        split=None,
        pairs=0,
        figures={name: {"value": number, "interval": None, "positive_share": None} for name, number in value.items()},
        tests={},
        groups={},
        notes=[],
    )


def _described(claim: Json) -> Json:
    def texts(holder: Json, keys: tuple[str, ...]) -> dict[str, str]:
        return {key: redact(text) for key in keys if (text := given(holder.get(key)))}

    components = {key: [*map(redact, strings(claim.get(key)))] for key in ("candidate", "receivers", "rival")}
    described = texts(claim, ("wording", "limits", "receiver_input"))
    scope = texts(claim_scope(claim), SCOPE_KEYS)
    if "model" in scope and claim_scope(claim).get("model_source") == "folder":
        scope["model"] += " (the author's folder, not a hub model)"
    if components["candidate"]:
        described["position"] = quote(claim.get("position")).strip('"')
    return {**described, **components, "scope": scope} if claim else {}


def _groups(figures: Figures, in_bundle: bool) -> Iterator[tuple[str, dict[str, Json]]]:
    for column, cells in sorted(figures.table.labels.items()):
        groups = group_pairs(without_prose(column, cells) if in_bundle else cells)
        if column in ("pair_id", "split") or len(groups) > _MOST_GROUPS or 1 < len(groups) == figures.pairs:
            continue
        breakdown = {}
        for number, (label, pairs) in enumerate(groups.items(), 1):
            name = f"[redacted {number}]" if REDACTED in (redact(label), redact(column)) else label
            values = {figure: rounded(value) for figure, value in figures.among(pairs).items()}
            breakdown[name] = {"pairs": len(pairs), "figures": values, "spread": figures.quantiles(pairs)}
        yield column, breakdown


def _explanations(figures: Figures, value: dict[str, float]) -> Iterator[str]:
    denoise, noise = value["denoise"], value["noise"]
    labels = figures.table.labels
    if "split" not in labels:
        yield "There is no `split` column, so every pair counts as discovery."
    if "pair_id" not in labels and (copies := figures.pairs - len({*zip(*figures.table.values.values(), strict=True)})):
        yield f"{copies:,} records repeat another's values. Add `pair_id`: a repeated pair makes intervals too narrow."
    if not figures.effects["denoise"].any():
        yield "The patch did nothing: `denoise` equals `corrupt` on every pair. Check that the hook fired."
    if denoise >= levels.MIN_EFFECT > noise:
        yield "Denoising works and noising does not, as in an OR gate or with a backup: sufficient, not necessary."
    if noise >= levels.MIN_EFFECT > denoise:
        yield "Noising works and denoising does not, as in an AND gate: necessary, not sufficient."
    blocked, everything = value.get("route_blocked"), value.get("all_blocked")
    if blocked is not None and everything is not None and blocked <= levels.MAX_BLOCKED_RESTORATION < everything:
        yield (
            f"Blocking the receivers leaves {blocked:.2f}, yet blocking every later head leaves {everything:.2f}. "
            "So the route passes partly because heads left unblocked cancel a direct path."
        )
    ablations = [value[run] for run in ("ablate_mean", "ablate_zero") if run in value]
    if value.get("baseline_spread", 0) > levels.MAX_BASELINE_SPREAD and noise > 1.5 * max(ablations) > 0:
        yield (
            f"Noising loses {noise:.2f} and ablation at most {max(ablations):.2f}. A corruption that flips the answer "
            "pushes the other way, where ablation only takes the signal out; that widens the baseline spread."
        )
