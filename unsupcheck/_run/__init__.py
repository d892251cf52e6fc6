"""From a subject and laws to verdicts. `driver.py` is the way in."""
