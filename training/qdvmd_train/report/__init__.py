"""One self-contained HTML file that says how far to trust a model."""

from qdvmd_train.report.page import render_report

__all__ = ["render_report"]
