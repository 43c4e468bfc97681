"""Check, grade, measure, audit, pack and replay claims about circuits. docs/python.md shows how."""

lazy from .core.claims.circuit import Circuit
lazy from .core.claims.circuit_files import load_circuit
lazy from .core.claims.claim import CircuitClaim, Claim, RouteClaim, Scope
lazy from .core.claims.levels import Level, Support
lazy from .core.claims.prompts import PromptSet
lazy from .core.errors import ReviewError
lazy from .core.evidence.measurements import Measurements
lazy from .core.library.checking import check
lazy from .core.library.grading import grade
lazy from .core.library.measuring import audit, measure
lazy from .core.library.packing import pack
lazy from .core.library.replaying import replay
lazy from .core.protocols.passport import Passport
lazy from .core.review.result import Review

__all__ = [
    "Circuit",
    "CircuitClaim",
    "Claim",
    "Level",
    "Measurements",
    "Passport",
    "PromptSet",
    "Review",
    "ReviewError",
    "RouteClaim",
    "Scope",
    "Support",
    "audit",
    "check",
    "grade",
    "load_circuit",
    "measure",
    "pack",
    "replay",
]
