"""From code that has no wrapper to the text of one.

`targets` finds the classes and functions to check. For each, `reader` builds a `Reading`: `calls` says how
to train it, `outputs` where its results are, `methods` what else it answers, and `variants` what it can be
told. Each guess goes by names, and is then tried on small data through `explorer`.
"""
