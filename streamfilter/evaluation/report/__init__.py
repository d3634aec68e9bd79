"""An evaluation as one HTML page that needs no network and runs no script."""

from streamfilter.evaluation.report.page import render_report

__all__ = ["render_report"]
