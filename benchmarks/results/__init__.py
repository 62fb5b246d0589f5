"""Every accuracy figure in docs/results.md: `python -m benchmarks.results DATA`."""
