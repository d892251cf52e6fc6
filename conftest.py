"""Options for properties/test_laws.py."""

import os
from pathlib import Path

import pytest

import unsupcheck
from unsupcheck._settings import PROFILES

# The sdist has no symbolic links from unsupcheck/ to oracle/, fixtures/ and properties/.
if not Path(unsupcheck.__path__[0], "oracle").is_dir():
    unsupcheck.__path__.append(str(Path(__file__).parent))

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test workers already fill the cores


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("unsupcheck", "the laws under properties/").addoption
    add("--subject", action="append", help="a file, a module or a built-in (default: oracle and sklearn)")
    add("--laws-profile", choices=list(PROFILES), default="standard", help="how hard to look")
    add("--laws-seed", type=int, default=0, metavar="N", help="the same seed gives the same verdicts")
    add("--laws-cases", type=int, metavar="N", help="decided cases a law, in place of the profile's")
