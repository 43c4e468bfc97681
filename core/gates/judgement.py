"""What the gates found in a bundle, in one shape for every format. Nothing in it is redacted yet."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..claims.levels import EvidenceState
from ..evidence.subgraph import Paths, Subgraph
from ..jsonio import Json
from .problem import Problem

if TYPE_CHECKING:
    from ..protocols.passport import Passport
    from ..protocols.protocol import Study


class JudgedRow:
    """One claim of a bundle. The gates fill it in as they go."""

    subgraph: Subgraph | None = None
    paths: Paths | None = None
    study: Study[Any] | None = None  # its claim's paths lead into the bundle
    evidence = EvidenceState.NONE
    passport: Passport | None = None
    graph_path: str | None = None
    graph_figures: Json | None = None
    graph_prompt = ""  # empty where the graph keeps it private
    remarks: Sequence[str] = ()  # about its graph and its interventions
    cited: Sequence[str] = ()

    def __init__(self, number: int, name: str | None) -> None:
        self.number, self.name = number, name


class Module(NamedTuple):
    """A source file."""

    module_id: str
    material_class: str
    path: str | None
    digest: str | None
    anchors: dict[str, bool]  # whether each was found
    reasons: list[str]  # empty when the module is verified


class Judgement(NamedTuple):
    rows: Sequence[JudgedRow] = ()
    problems: Sequence[Problem] = ()
    rows_at: tuple[str, str] = ("", "")  # the document that lists the rows, and its key for them
    texts: Mapping[str, bytes] = {}  # the documents as UTF-8, for finding lines
    documents: Mapping[str, Json] = {}
    absent: frozenset[str] = frozenset()  # of the cited files
    modules: Sequence[Module] = ()
    negative_cases: dict[str, bool] | None = None
    # Only a Plectis bundle has these.
    row_fields: Sequence[Json] = ()
    toy_summary: Json | None = None
    toy_run: object = None
