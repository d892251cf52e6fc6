"""Tells you whether an implementation of classic unsupervised learning is right."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = [
    "Report",
    "UsageError",
    "as_tests",
    "audit",
    "check",
    "estimators",
    "evidence",
    "law",
    "load_definitions",
    "strategies",
    "verify",
]

if TYPE_CHECKING:
    from unsupcheck import evidence, strategies
    from unsupcheck._api import check
    from unsupcheck._audit.objects import audit
    from unsupcheck._messages import UsageError
    from unsupcheck._pytest.items import as_tests
    from unsupcheck._report.report import Report
    from unsupcheck._run.own_laws import law
    from unsupcheck._subject.worker import estimators
    from unsupcheck._subject.worker.definitions import load_definitions
    from unsupcheck._verify import verify
else:
    # Loaded on first use, so that `--help`, the oracle and every pytest start do not pay for the engine.
    _HOMES = {
        "Report": "_report.report",
        "UsageError": "_messages",
        "as_tests": "_pytest.items",
        "audit": "_audit.objects",
        "check": "_api",
        "law": "_run.own_laws",
        "load_definitions": "_subject.worker.definitions",
        "verify": "_verify",
    }

    def __getattr__(name):
        if name in ("evidence", "strategies"):
            return import_module(f"unsupcheck.{name}")
        if name in ("estimators", "starts"):
            return import_module(f"unsupcheck._subject.worker.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'unsupcheck' has no attribute {name!r}")
        return getattr(import_module(f"unsupcheck.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
