"""Hypothesis strategies for tests of your own. docs/own-laws.md shows them in use."""

from unsupcheck.fixtures.strategies import cases, datasets

__all__ = ["cases", "datasets"]
