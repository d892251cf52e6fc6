"""From a subject and laws to verdicts. `engine.py` is the way in."""
