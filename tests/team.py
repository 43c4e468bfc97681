"""A small team's repository, with a policy, three people's keys and a bundle of two claims."""

import random

from benchmarks import inputs
from circuit_review.core.gates.options import Options
from circuit_review.core.queue import queue_entry
from circuit_review.core.review.check import inspect_bundle
from circuit_review.core.review.outcomes import Outcome, ReplayStatus, save_outcome
from circuit_review.core.signoff.history import read_history
from circuit_review.core.signoff.policy import POLICY_NAME, load_policy
from circuit_review.core.signoff.store import Store

BUNDLE = "bundles/study"
CLAIMS = """
[scope]
model = "m"
revision = "r"
behaviour = "b"
metric = "m"
grain = "g"
pairs = "pairs.jsonl"

[[claim]]
id = "movers"
wording = "Head 9.9 moves the name."
limits = "English alone."
candidate = ["9.9"]
evidence = "movers.csv"

[[claim]]
id = "backup"
wording = "Head 10.1 backs it up."
candidate = ["10.1"]
evidence = "backup.csv"
"""


class Team:
    def __init__(self, root, cli, new_key):
        self.root, self.cli, self.claims = root, cli, CLAIMS
        self.bundle = root / BUNDLE
        self.keys = {"ann": new_key("ann"), "bob": new_key("bob"), "author": new_key()}
        (root / ".git").mkdir()
        (root / "pairs.jsonl").write_text('{"clean": "A prompt"}\n' * 40)
        self.set_policy("approvals = 2")
        self.measure("movers", seed=1)
        self.measure("backup", seed=2)
        self.pack()

    def set_policy(self, text):
        (self.root / POLICY_NAME).write_text(f'allowed_signers = "allowed_signers"\n{text}\n')

    def measure(self, claim, seed):
        inputs.write_table(self.root / f"{claim}.csv", inputs.table_rows(random.Random(seed), 40))

    def pack(self, old="", new="", out=BUNDLE):
        assert old in self.claims
        self.claims = self.claims.replace(old, new)
        (self.root / "claims.toml").write_text(self.claims)
        done = self.cli("pack", "claims.toml", "--out", out)
        assert done.status == 0, done

    def sign(self, name, decision="approve", *more):
        key = self.keys[name]
        return self.cli("sign", BUNDLE, "--decision", decision, "--key", key, *more)

    def reject(self, name, *more):
        assert self.sign(name, "reject", "--note", "Too broad.", *more).status == 0
        return self.history().threads[-1].rejection.id

    def reply(self, *more, note="Narrowed."):
        signer = ["--author", "cat", "--key", self.keys["author"]]
        return self.cli("reply", BUNDLE, "--note", note, *signer, *more)

    def verify(self, *more):
        return self.cli("verify", "bundles", *more)

    def inspection(self):
        return inspect_bundle(BUNDLE, Options())

    def history(self):
        return read_history(BUNDLE, self.inspection().review, Store(None, "allowed_signers"))

    def entry(self, reviewer):
        store, policy = Store(None, "allowed_signers"), load_policy(POLICY_NAME)
        return queue_entry(Options(), store, False, BUNDLE, policy, reviewer)

    def record_replay(self, row, status=ReplayStatus.AGREED):
        """What `experiment replay` keeps, without the cost of a model."""
        inspection = self.inspection()
        study = inspection.judgement.rows[row].study
        save_outcome(inspection, study, Outcome(status, 40, 40, 0, []))
