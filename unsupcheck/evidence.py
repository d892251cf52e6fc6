"""What a law of your own may return in place of an assertion. docs/own-laws.md shows it in use."""

from unsupcheck.properties.evidence import Undecided, at_least, at_most, compare, exactly

__all__ = ["Undecided", "at_least", "at_most", "compare", "exactly"]
