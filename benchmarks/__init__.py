"""`python -m benchmarks` times every feature. docs/benchmarks.md gives the method."""
