"""Made-up evidence for a circuit."""

import random

from circuit_review.core.claims.claim import CircuitClaim

from .route_tables import SCOPE

CIRCUIT = CircuitClaim(scope=SCOPE, groups={"early": ("1.1",), "late": ("5.1", "5.2")})
_SOUND = {
    "circuit": 0.95,
    "circuit_mean": 0.95,
    "empty_mean": 0.0,
    "knockout": 0.2,
    "circuit_without_1": 0.3,
    "circuit_without_2": 0.1,
    "model_without_1": 0.4,
    "model_without_2": 0.3,
    **{f"shuffle_{number}": number / 100 for number in range(1, 20)},
}


def circuit_rows(pairs=40, seed=0, jitter=0.05, **shares):
    """Held-out pairs on which each run is near some share of the gap."""
    chance, rows = random.Random(seed), []
    for number in range(pairs):
        corrupt, gap = chance.gauss(-1, 0.5), chance.gauss(4, 0.8)
        row = {"pair_id": f"p{number}", "split": "holdout", "clean": corrupt + gap}
        row |= {"corrupt": corrupt, "empty": corrupt}
        for run, share in (_SOUND | shares).items():
            row[run] = corrupt + gap * share + chance.gauss(0, jitter)
        rows.append(row)
    return rows
