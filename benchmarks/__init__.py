"""Speed, memory and coverage, measured beside the peers. See docs/benchmarks.md."""
