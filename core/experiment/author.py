"""An author's two commands: sweep for candidates, then measure frozen claims into a bundle."""

from importlib.metadata import version

import msgspec
import numpy as np

from .. import VERSION
from ..errors import InputError
from ..jsonio import Json, dump
from ..pack.build import Builder
from ..pack.claims import DEFAULT_DOSES, Claims, Position, Route, frozen_claim
from ..passport.claim import is_frozen
from ..passport.levels import SMALLEST_GAP
from ..passport.table import DISCOVERY, without_prose
from ..privacy import quote
from .bench import Bench
from .model import Model, check_position
from .pairs import Pair, read_pairs
from .protocol import Progress, sweep_heads
from .recorded import ModelSource

METRIC = "logit difference"
_NOMINATED = 10


def sweep(claims: Claims, position: Position, device: str, progress: Progress) -> Json:
    pairs = [pair for pair in _prepare(claims)[1] if pair.split == DISCOVERY]
    if not pairs:
        raise InputError(claims.path(claims.scope.pairs), "has no discovery pair to sweep")
    bench = Bench(_model(claims, device), pairs, {}, claims.scope.prepend_bos, claims.file)
    for pair in pairs:
        check_position(pair, bench.tokens[pair.id], position)
    means = sweep_heads(bench.engine, list(bench.tokens.values()), position, progress)
    if not abs(gap := float(means["clean"] - means["corrupt"])) >= SMALLEST_GAP:
        raise InputError(claims.file, "clean and corrupt prompts give the same mean, so no effect can be normalised")
    restoration = ((means["denoise"] - means["corrupt"]) / gap).round(6)
    ranked = sorted(np.ndindex(restoration.shape), key=lambda head: -restoration[head])[:_NOMINATED]
    return {
        "split": DISCOVERY,
        "pairs": len(pairs),
        "position": position,
        "clean": round(float(means["clean"]), 6),
        "corrupt": round(float(means["corrupt"]), 6),
        "mean_metric": means["denoise"].round(6).tolist(),
        "restoration": restoration.tolist(),
        "candidates": [
            {"head": f"{layer}.{head}", "restoration": float(restoration[layer, head])}
            for layer, head in ranked
            if restoration[layer, head] > 0
        ],
    }


def run(claims: Claims, out: str, device: str, progress: Progress) -> None:
    if not claims.claims:
        raise InputError(claims.file, "has no [[claim]]")
    builder = Builder(out)
    prompts, pairs = _prepare(claims)
    if not claims.scope.pairs_public and without_prose("", ids := [pair.id for pair in pairs]) != ids:
        raise InputError(pairs[0].file, "its `pair_id`s will be published, so keep them to a word or two")
    scope = claims.stated_scope(prompts)
    routes = {}
    for claim in claims.claims:  # frozen here, before any pair is measured
        record = frozen_claim(claims, claim, scope, DEFAULT_DOSES)
        if not is_frozen(record):
            raise InputError(claims.file, f"claim {quote(claim.id)}, or its scope, has changed since it was frozen")
        claim.frozen, claim.doses = record["frozen_digest"], record["doses"]
        routes[claim.id] = msgspec.convert(record, Route)
    claims.scope.prompt_digest = scope["prompt_digest"]
    builder.add_sources(claims)
    builder.refuse_leaks()

    model = _model(claims, device)
    bench = Bench(model, pairs, routes, claims.scope.prepend_bos, claims.file)
    tables = bench.tables(progress)
    claims.scope.revision = model.revision()
    builder.add_claims(claims, tables)
    builder.files["experiment_manifest.json"] = dump(_manifest(claims.stated_scope(prompts), bench), 3).encode()
    builder.write()


def _prepare(claims: Claims) -> tuple[bytes, list[Pair]]:
    prompts = claims.prompts()
    if prompts is None or not claims.scope.model:
        raise InputError(claims.file, "an experiment needs `model` and `pairs` under [scope]")
    claims.scope.metric = claims.scope.metric or METRIC
    if "logit" not in claims.scope.metric.lower():
        raise InputError(claims.file, f'experiments measure the "{METRIC}", but the scope names another metric')
    return prompts, read_pairs(prompts, claims.path(claims.scope.pairs))


def _model(claims: Claims, device: str) -> Model:
    name = claims.path(claims.scope.model) if claims.model_is_folder else claims.scope.model
    return Model(ModelSource(name, claims.scope.revision, claims.model_is_folder), device)


def _manifest(scope: Json, bench: Bench) -> Json:
    config = bench.model.config
    head_width = getattr(config, "head_dim", None) or config.hidden_size // bench.model.heads
    return {
        "format_version": 1,
        **{key: scope[key] for key in ("model", "revision", "prompt_digest", "prepend_bos")},
        "tokenizer": {"class": type(bench.model.tokenizer).__name__, "vocabulary": len(bench.model.tokenizer)},
        "metric": "logit(answer) - logit(distractor) at the last token",
        "second_metric": "kl: KL(clean || run) at the last token",
        "hooks": {
            name: {
                role: [f"layer {layer} {site} {heads}" for (layer, site), heads in getattr(plan, role).items()]
                for role in ("candidate", "receivers", "rival")
            }
            for name, plan in bench.plans.items()
        },
        "tensor_shapes": {
            "q, k, v, z": ["patched tokens", bench.model.heads, head_width],
            "mlp_in, mlp_out": ["patched tokens", config.hidden_size],
        },
        "dtype": "float32",
        "device": bench.model.device.type,
        "seed": 0,  # the bootstrap's; the model's runs draw nothing at random
        "versions": {"circuit-review": VERSION, **{name: version(name) for name in ("torch", "transformers", "numpy")}},
    }
