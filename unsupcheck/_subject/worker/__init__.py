"""The Python worker, which runs in the subject's interpreter.

Everything in this folder needs only Python 3.8 and numpy 1.19, and imports nothing else of unsupcheck.
"""
