"""`circuit-review reply`"""

from functools import partial

from circuit_review.core.signoff.keys import find_key
from circuit_review.core.signoff.reply import ReplyRequest, write_reply

from ..arguments import Arguments, Parser, signoff_store
from ..output import say
from ..signing import signer_name, unlock_and_sign


def parser() -> Parser:
    parser = Parser("reply", 'circuit-review reply my-bundle --note "I have narrowed the claim."')
    parser.add_argument("bundle", metavar="BUNDLE", help="the bundle's folder")
    parser.add_argument("--note", required=True, metavar="TEXT", help="your answer")
    parser.add_argument(
        "--to", metavar="ID", help="the rejection's id (default: each one that stands)"
    )
    parser.add_argument("--row", metavar="ID", help="the claim that your answer is about")
    parser.add_argument(
        "--author", metavar="NAME", help="your name (default: your key's, else git's email)"
    )
    parser.add_policy_option()
    parser.add_signoff_options("key", "signers")
    return parser


def run(arguments: Arguments) -> int:
    bundle, store = arguments.bundle, signoff_store(arguments)
    key = find_key(bundle, arguments.key)
    author = signer_name(arguments.author, "--author", arguments.key, store)
    request = ReplyRequest(author, arguments.note, arguments.to, arguments.row)
    replied = unlock_and_sign(partial(write_reply, bundle, request, store, key))

    say(f"Replied on {bundle} as {author}")
    for rejection in replied.answered:
        say(f"  to      {rejection.id}, {rejection.headline}")
    say(f"  key     {key.name if key else 'none was found, so the reply is unsigned'}")
    say(f"  record  {replied.path}")
    return 0
