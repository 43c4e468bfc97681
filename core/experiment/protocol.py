"""The runs behind each column of an evidence table, and the sweep."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from ..pack.claims import Position
from ..passport.table import Floats, dose_name
from .components import Plan, Sites
from .engine import Batch, Edit, Engine, Site, Tokens, Trace

Progress = Callable[[str, float], None]  # a stage, and the share of it that is done
Means = dict[Site, Tensor]


@torch.inference_mode()
def sweep_heads(engine: Engine, pairs: Sequence[Tokens], position: Position, progress: Progress) -> dict[str, Floats]:
    """Mean metrics: `clean`, `corrupt`, and `denoise` as [layer, head]."""
    layers, heads = len(engine.blocks), engine.heads
    totals, done = np.zeros(2 + layers * heads), 0
    for numbers in engine.batches(pairs):
        progress("sweeping heads", done / len(pairs))
        batch, clean, corrupt = _both_sides(engine, [pairs[number] for number in numbers], position)
        runs = [_taken({(layer, "z"): [head]}, clean.sites) for layer in range(layers) for head in range(heads)]
        finals = torch.cat([clean.final[None], corrupt.final[None], engine.patched(batch, corrupt, runs)[0]])
        totals += _array(engine.logit_difference(batch, finals)).sum(1)
        done += len(numbers)
    progress("sweeping heads", 1.0)
    means = totals / len(pairs)
    return {"clean": means[0], "corrupt": means[1], "denoise": means[2:].reshape(layers, heads)}


@torch.inference_mode()
def measure(
    engine: Engine,
    plans: Sequence[Plan],
    split: Sequence[Tokens],
    chosen: Sequence[int],
    progress: Callable[[float], None],
) -> list[dict[str, Floats]]:
    """Every column of each plan, for the `chosen` pairs of one split. The plans share a position."""
    pairs = [split[number] for number in chosen]
    means = _corrupt_means(engine, plans, split, lambda share: progress(share / 4))
    tables: list[dict[str, Floats]] = [{} for _ in plans]
    done = 0
    for numbers in engine.batches(pairs):
        batch, clean, corrupt = _both_sides(engine, [pairs[number] for number in numbers], plans[0].position)
        for plan, table in zip(plans, tables, strict=True):
            for name, values in _columns(engine, batch, clean, corrupt, plan, means).items():
                table.setdefault(name, np.empty(len(pairs)))[numbers] = _array(values)
            done += len(numbers)
            progress(0.25 + 0.75 * done / (len(pairs) * len(plans)))
    return tables


def _both_sides(engine: Engine, pairs: Sequence[Tokens], position: Position) -> tuple[Batch, Trace, Trace]:
    batch = Batch(pairs, position, engine.device)
    clean = engine.unpatched(batch, batch.clean)
    return batch, clean, engine.unpatched(batch, batch.corrupt, prefix=clean)


def _corrupt_means(
    engine: Engine, plans: Sequence[Plan], split: Sequence[Tokens], progress: Callable[[float], None]
) -> Means:
    """Each candidate's mean over the patched tokens of the whole split, however few pairs are measured."""
    sites = {site for plan in plans for site in plan.candidate}
    totals: Means = {}
    count, batches = 0, engine.batches(split)
    for done, numbers in enumerate(batches):
        progress(done / len(batches))
        batch = Batch([split[number] for number in numbers], plans[0].position, engine.device)
        trace = engine.unpatched(batch, batch.corrupt, layers=max(layer for layer, _ in sites) + 1)
        totals = {site: trace.sites[site].sum(0, keepdim=True) + totals.get(site, 0) for site in sites}
        count += int(batch.patched.sum())
    return {site: total / count for site, total in totals.items()}


def _columns(engine: Engine, batch: Batch, clean: Trace, corrupt: Trace, plan: Plan, means: Means) -> dict[str, Tensor]:
    denoise = _taken(plan.candidate, clean.sites)
    denoised, received = engine.patched(batch, corrupt, [denoise], watch=plan.receivers)
    on_clean = {
        "noise": _taken(plan.candidate, corrupt.sites),
        "ablate_mean": _taken(plan.candidate, means),
        "ablate_zero": _taken(plan.candidate, {site: mean * 0 for site, mean in means.items()}),
    }
    on_corrupt = {}
    if plan.receivers:
        on_corrupt["route_blocked"] = denoise + _taken(plan.receivers, corrupt.sites)
        on_corrupt["route_only"] = _taken(plan.receivers, received)
        on_corrupt["all_blocked"] = denoise + _taken(plan.all_later, corrupt.sites)
    if plan.rival:
        on_corrupt["rival_denoise"] = _taken(plan.rival, clean.sites)
        on_corrupt["joint_denoise"] = _taken(plan.joint, clean.sites)
    for dose in plan.doses:
        mixed = {site: torch.lerp(corrupt.sites[site], clean.sites[site], dose) for site in plan.candidate}
        on_corrupt[dose_name(dose)] = _taken(plan.candidate, mixed)

    finals = {"clean": clean.final, "corrupt": corrupt.final, "denoise": denoised[0]}
    for base, runs in ((clean, on_clean), (corrupt, on_corrupt)):
        finals |= zip(runs, engine.patched(batch, base, list(runs.values()))[0], strict=True)
    stacked = torch.stack(list(finals.values()))
    columns = dict(zip(finals, engine.logit_difference(batch, stacked), strict=True))
    if plan.receivers:
        columns["readback"] = _readback(batch, plan.receivers, received, clean, corrupt)
    return columns | dict(zip((f"kl_{name}" for name in finals), engine.divergence(clean.final, stacked), strict=True))


def _readback(batch: Batch, receivers: Sites, received: Means, clean: Trace, corrupt: Trace) -> Tensor:
    def shift(sites: Mapping[Site, Tensor]) -> Tensor:
        return torch.cat([(sites[s] - corrupt.sites[s])[:, heads].flatten(1) for s, heads in receivers.items()], 1)

    def per_pair(products: Tensor) -> Tensor:
        return products.new_zeros(batch.patched.shape).masked_scatter_(batch.patched, products.sum(1)).sum(1)

    natural = shift(clean.sites)
    norm = per_pair(natural * natural)
    # Before the prompts differ there is no direction to project on.
    return torch.where(norm > 1e-9, per_pair(shift(received) * natural) / norm, 0.0)


def _taken(sites: Sites, source: Mapping[Site, Tensor]) -> list[Edit]:
    return [Edit(site, heads, source[site][:, heads]) for site, heads in sites.items()]


def _array(values: Tensor) -> Floats:
    return values.cpu().numpy().astype(np.float64)
