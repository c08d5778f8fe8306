"""The aggregator's side of each type of metric, one to a file."""

from hubbub_analysis.kinds.registry import KINDS, kind_of

__all__ = ["KINDS", "kind_of"]
