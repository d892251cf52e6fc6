"""Whether two subjects behave the same. `comparison.py` is the way in."""
