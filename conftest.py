"""Options for properties/test_laws.py."""

import pytest

from unsupcheck._model.options import PROFILES


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("unsupcheck", "the laws under properties/").addoption
    add("--subject", action="append", help="a file, a module or a built-in (default: oracle and sklearn)")
    add("--laws-profile", choices=list(PROFILES), default="standard", help="how hard to look")
    add("--laws-seed", type=int, default=0, metavar="N", help="the same seed gives the same verdicts")
    add("--laws-cases", type=int, metavar="N", help="decided cases a law, in place of the profile's")
