"""The figures in docs/speed.md: `python -m benchmarks.speed DATA [SECTION...]`, on an otherwise idle machine."""
