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
    if not claims.claims:
        raise InputError(claims.file, "has no [[claim]]")
    scope = claims.stated_scope(claims.prompts())
    for claim in claims.claims:
        is_patched = bool(claim.candidate or claim.evidence)
        if is_patched and not claims.scope.metric:
            raise InputError(claims.file, 'needs a `metric` under [scope], such as "logit difference", to freeze')
        record = frozen_claim(claims, claim, scope, DEFAULT_DOSES if is_patched else [])
        say(f"# Add to claim {claim.id}, and commit that before you measure:")
        if claim.doses is None and is_patched:
            say(f"doses = {record['doses']}")
        say(f'frozen = "{claim_digest(record)}"')
    return 0
