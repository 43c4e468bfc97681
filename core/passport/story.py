"""The small graph that a table measures. `pack` draws it, and the gates hold a row to it."""

from .figures import Figures

CANDIDATE, RECEIVERS, OUTPUT, OTHER_ROUTES = "candidate", "receivers", "logit", "other routes"


def measured_story(figures: Figures) -> tuple[dict[tuple[str, str], float], float]:
    """The weight of each edge, and the approximation score."""
    value = figures.values
    if "readback" in value and "route_only" in value:
        score = value["route_only"]
        weights = {(CANDIDATE, RECEIVERS): value["readback"], (RECEIVERS, OUTPUT): score}
        if "route_blocked" in value:
            weights[CANDIDATE, OTHER_ROUTES] = value["route_blocked"]
    else:
        score = value["denoise"]
        weights = {(CANDIDATE, OUTPUT): score}
    return weights, min(max(score, 0.0), 1.0)
