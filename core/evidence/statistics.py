"""Figures and their intervals. A figure is a ratio of means, since one pair's gap can be near 0."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from statistics import NormalDist
from typing import NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from .measurements import Floats

SMALLEST_GAP = 1e-9
RESAMPLES = 1000
_DRAWS_AT_ONCE = 1 << 20
_FEW_CLUSTERS = 256


class Ratio(NamedTuple):
    """Both are [pair]. With no denominator, the figure is a mean in the metric's own units."""

    numerator: Floats
    denominator: Floats | None = None


def rounded(value: SupportsFloat) -> float:
    """Figures are judged as they are printed, so that 0.2 never fails for being 0.19999999999999998."""
    return round(float(value), 6) + 0.0


def _mean(values: Floats) -> float:
    """`values.mean()` spends most of its time outside the sum."""
    return float(np.add.reduce(values) / len(values))


class Estimates:
    """Several figures over the same pairs. Rows of one cluster are one pair, and are resampled together."""

    def __init__(self, ratios: Mapping[str, Ratio], clusters: NDArray[np.intp]) -> None:
        self.ratios, self._clusters = ratios, clusters
        self._ones = np.ones(len(clusters))
        self.values = self.among(slice(None))

    def among(self, rows: Sequence[int] | slice) -> dict[str, float]:
        """A figure is absent where these pairs have no gap to divide by."""
        places = rows if isinstance(rows, slice) else np.asarray(rows)
        found = {}
        for name, (numerator, denominator) in self.ratios.items():
            gap = 1.0 if denominator is None else _mean(denominator[places])
            if abs(gap) >= SMALLEST_GAP:
                found[name] = rounded(_mean(numerator[places]) / gap)
        return found

    def only(self, name: str, rows: Sequence[int]) -> Estimates:
        """One figure, over some of the pairs."""
        numerator, denominator = self.ratios[name]
        places = np.asarray(rows)
        ratio = Ratio(numerator[places], None if denominator is None else denominator[places])
        return Estimates({name: ratio}, np.unique(self._clusters[places], return_inverse=True)[1])

    def shares(self, name: str) -> Floats:
        """Each pair's effect, as a share of the mean gap."""
        numerator, denominator = self.ratios[name]
        return numerator if denominator is None else numerator / denominator.mean()

    def interval(self, name: str) -> tuple[float, float] | None:
        return percentile_interval(self.resamples[name]) if name in self.resamples else None

    @cached_property
    def resamples(self) -> dict[str, Floats]:
        """Each figure in each of the seeded bootstrap's samples; none for a single pair."""
        count = int(self._clusters.max()) + 1
        if count < 2:
            return {}
        arrays = {
            id(array): array
            for ratio in self.ratios.values()
            for array in ratio
            if array is not None
        }
        arrays[id(None)] = self._ones
        sums = np.column_stack([self._sums(array) for array in arrays.values()])  # [cluster, array]
        if count <= _FEW_CLUSTERS:  # `@` would wake threads that cost more than the product
            batches = [np.einsum("sc,ca->sa", each, sums) for each in _kept_draws(count)]
        else:
            batches = [each @ sums for each in _draws(count)]
        totals = dict(zip(arrays, np.vstack(batches).T, strict=True))
        found = {}
        for name in self.values:
            numerator, denominator = (totals[id(array)] for array in self.ratios[name])
            found[name] = numerator / np.where(
                np.abs(denominator) < SMALLEST_GAP, np.nan, denominator
            )
        return found

    def strict_interval(
        self, name: str, confidence: float = 0.99, skew_errors: float = 0.0
    ) -> tuple[float, float] | None:
        """Student's interval, stretched on the side to which the pairs are skewed.

        The bootstrap's is too narrow on few pairs to decide that an effect exists. So is Student's
        own where most pairs gain a little and a few lose much, since a sample seldom has enough of those.
        Such a sample understates its own skew too, so `skew_errors` adds that many standard errors to it.
        """
        count = int(self._clusters.max()) + 1
        if count < 2 or name not in self.values:
            return None
        shares = self.shares(name)
        residuals = self._sums(shares - shares.mean())
        spread = math.sqrt(float(residuals @ residuals))
        error = math.sqrt(count / (count - 1)) * spread / len(shares)
        quantile = _student_quantile((1 + confidence) / 2, count - 1)
        skewness_of_mean = float(((residuals / spread) ** 3).sum()) if spread else 0.0
        doubt = skew_errors * _skewness_error(count) / math.sqrt(count)
        stretch = (
            2 * quantile**2 + 1
        ) / 6  # Cornish and Fisher's first term, for each unit of skew
        low = self.values[name] - (quantile + stretch * max(doubt - skewness_of_mean, 0)) * error
        high = self.values[name] + (quantile + stretch * max(doubt + skewness_of_mean, 0)) * error
        return rounded(low), rounded(high)

    def _sums(self, array: Floats) -> Floats:
        return np.bincount(self._clusters, array).astype(np.float64)


def _draws(count: int) -> Iterator[Floats]:
    """How often each cluster is drawn, as batches of [sample, cluster]."""
    random = np.random.default_rng(0)
    at_once = max(_DRAWS_AT_ONCE // count, 1)
    for start in range(0, RESAMPLES, at_once):
        draws = random.integers(count, size=(min(at_once, RESAMPLES - start), count))
        cells = draws + count * np.arange(len(draws))[:, None]
        times_drawn = np.bincount(cells.ravel(), minlength=draws.size)
        yield times_drawn.reshape(draws.shape).astype(np.float64)


@lru_cache(maxsize=4)  # the claims of a bundle mostly share their pairs
def _kept_draws(count: int) -> list[Floats]:
    return list(_draws(count))


def percentile_interval(resamples: Floats) -> tuple[float, float] | None:
    """The middle 95%."""
    usable = resamples[np.isfinite(resamples)]
    if not len(usable):
        return None
    # As `np.quantile` would give, without its cost for each call.
    places = np.array((0.025, 0.975)) * (len(usable) - 1)
    low, high = np.interp(places, np.arange(len(usable)), np.sort(usable))
    return rounded(low), rounded(high)


def _skewness_error(count: int) -> float:
    """The standard error of a normal sample's skewness."""
    return math.sqrt(6 * (count - 2) / ((count + 1) * (count + 3)))


def _student_quantile(probability: float, freedom: int) -> float:
    """Fisher's expansion: within 0.1% from 9 degrees of freedom, the fewest at which a level depends on it."""
    z = NormalDist().inv_cdf(probability)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
