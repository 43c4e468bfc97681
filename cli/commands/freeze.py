"""`circuit-review freeze`"""

from circuit_review.core.errors import InputError
from circuit_review.core.pack.claims import DEFAULT_DOSES, frozen_claim, load_claims
from circuit_review.core.passport.claim import claim_digest

from ..arguments import Arguments, Parser
from ..output import say


def parser() -> Parser:
    parser = Parser("freeze", "circuit-review freeze claims.toml")
    parser.add_argument("claims", metavar="CLAIMS", help="a claims.toml")
    return parser


def run(arguments: Arguments) -> int:
    claims = load_claims(arguments.claims)
    if not claims.claims or not claims.scope.metric:
        raise InputError(claims.file, "needs a [[claim]], and a `metric` under [scope], before it can be frozen")
    scope = claims.stated_scope(claims.prompts())
    for claim in claims.claims:
        record = frozen_claim(claim, scope, DEFAULT_DOSES)
        say(f"# Add to claim {claim.id}, and commit that before you measure the holdout:")
        if claim.doses is None:
            say(f"doses = {record['doses']}")
        say(f'frozen = "{claim_digest(record)}"')
    return 0
