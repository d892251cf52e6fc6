"""The guide to compiled code works as it is printed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.project import QUICK, ROOT, cli, spawn

pytestmark = [
    pytest.mark.usefixtures("project"),
    pytest.mark.skipif(not shutil.which("cc"), reason="needs cc"),
]


def follow_the_guide(*flags, edit=("", "")):
    shutil.copytree(ROOT / "examples/compiled", "examples/compiled")
    source = Path("examples/compiled/lloyd.c")
    assert edit[0] in source.read_text()
    source.write_text(source.read_text().replace(*edit))
    (block,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/compiled-code.md").read_text(), re.S)
    build, (_, *check) = map(shlex.split, block.splitlines())
    assert spawn(*build).code == 0
    return cli(*check, *QUICK, "-j1", "--json=report.json", *flags)


def test_right_code_passes():
    result = follow_the_guide()
    assert (result.code, result.report["functions"]["kmeans"]["grade"]) == (0, "right")
    assert result.laws["kmeans.follows-lloyd"]["status"] == "passed"


def test_a_fault_is_named():
    result = follow_the_guide("--only=kmeans.one-step", edit=("sum / count", "sum / (count + 1)"))
    assert result.code == 1 and "divided by one more than its number of rows" in result.out


def test_a_segfault_fails_one_law_and_the_others_go_on():
    segfault = "if (count > 0)", "if (d == 1) *(volatile int *)NULL = 0; else if (count > 0)"
    result = follow_the_guide("--only=kmeans.valid-outputs", "--only=kmeans.nearest-center", edit=segfault)
    assert (result.code, [law["status"] for law in result.laws.values()]) == (1, ["failed", "passed"])
    assert "SIGSEGV" in result.out
