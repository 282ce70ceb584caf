"""The variance of a treatment's effect, and average marginal effects with an instrument."""

# Loaded on first use, so that `vtecore --help` does not wait for SciPy and pandas.
lazy from vtecore import audit, baselines, data
lazy from vtecore.api import ame, cvte, vte

__all__ = ["ame", "audit", "baselines", "cvte", "data", "vte"]
__version__ = "0.1.0"
