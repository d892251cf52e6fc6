"""One runner for the command line, pytest and the Python API: call, judge, shrink, name the mistake."""
