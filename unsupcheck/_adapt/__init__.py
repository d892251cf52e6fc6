"""From code that has no wrapper to the text of one.

`targets` finds the classes and functions to check. For each, `reader` builds a `Reading`: `training` guesses
how to call it, `outputs` where its results are, `methods` what else it answers, and `variants` what it can be
told. Names order the guesses, and trials on small data through `explorer` decide among them.
"""
