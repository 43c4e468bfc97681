"""Everything that decides. The public interface is `circuit_review.core.api`."""

VERSION = "0.2.0"
