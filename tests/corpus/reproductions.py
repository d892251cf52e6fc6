"""The scripts that show the faults of libraries without unsupcheck."""

import subprocess
import sys

from tests.project import ROOT

REPRODUCTIONS = sorted(path for path in (ROOT / "examples/faults").iterdir() if path.is_file())


_INTERPRETERS = {".py": [sys.executable, "-W", "ignore"], ".cjs": ["node"], ".R": ["Rscript"]}


def reproduced(path):
    command = [*_INTERPRETERS[path.suffix], path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return dict(line.split(": ", 1) for line in lines)
