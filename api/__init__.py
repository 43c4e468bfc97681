"""Check, grade, measure, audit, pack and replay claims about circuits. docs/python.md shows how."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` for this one name would take longer than all the rest
if TYPE_CHECKING:
    from .core.claims.circuit import Circuit as Circuit
    from .core.claims.circuit_files import load_circuit as load_circuit
    from .core.claims.claim import CircuitClaim as CircuitClaim
    from .core.claims.claim import Claim as Claim
    from .core.claims.claim import RouteClaim as RouteClaim
    from .core.claims.claim import Scope as Scope
    from .core.claims.levels import Level as Level
    from .core.claims.levels import Support as Support
    from .core.claims.prompts import PromptSet as PromptSet
    from .core.errors import ReviewError as ReviewError
    from .core.evidence.measurements import Measurements as Measurements
    from .core.library.checking import check as check
    from .core.library.grading import grade as grade
    from .core.library.measuring import audit as audit
    from .core.library.measuring import measure as measure
    from .core.library.packing import pack as pack
    from .core.library.replaying import replay as replay
    from .core.protocols.passport import Passport as Passport
    from .core.review.result import Review as Review

_HOMES = {
    "library.checking": ("check",),
    "library.grading": ("grade",),
    "library.measuring": ("audit", "measure"),
    "library.packing": ("pack",),
    "library.replaying": ("replay",),
    "claims.circuit": ("Circuit",),
    "claims.circuit_files": ("load_circuit",),
    "claims.claim": ("CircuitClaim", "Claim", "RouteClaim", "Scope"),
    "claims.levels": ("Level", "Support"),
    "claims.prompts": ("PromptSet",),
    "errors": ("ReviewError",),
    "evidence.measurements": ("Measurements",),
    "protocols.passport": ("Passport",),
    "review.result": ("Review",),
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> object:
    """Each name is imported when it is first used, so that importing the package costs nothing."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".core.{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
