"""From code that has no wrapper to the text of one. `inferring.py` is the way in."""
