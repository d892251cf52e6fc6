"""Tells you whether an implementation of classic unsupervised learning is right."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["Report", "UsageError", "as_tests", "check"]

if TYPE_CHECKING:
    from unsupcheck._api import check
    from unsupcheck._errors import UsageError
    from unsupcheck._pytest.items import as_tests
    from unsupcheck._report import Report
else:
    # Loaded on first use, so that `--help`, the oracle and every pytest start do not pay for the runner.
    _HOMES = {"check": "_api", "as_tests": "_pytest.items", "Report": "_report", "UsageError": "_errors"}

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'unsupcheck' has no attribute {name!r}")
        return getattr(import_module(f"unsupcheck.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
