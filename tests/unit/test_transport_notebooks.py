"""A notebook has the definitions that Jupyter would give it."""

import json
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from tests.project import PCA, check, spawn
from unsupcheck import load_definitions
from unsupcheck._subject.worker.calling import Unusable

pytestmark = pytest.mark.usefixtures("project")
OLD, NEW = "def f():\n    return 'old'\n", "def f():\n    return 'new'\n"
WRONG_PCA = PCA.replace("Vt[:k]", "2 * Vt[:k]")
ORTHONORMAL = "pca.orthonormal"

REPLACING = {
    "help": NEW + "np.argmin?",
    "shell": "x = !ls\n" + NEW,
    "timeit": NEW + "t = %timeit -o f()",
    "continued": "%timeit f(1, \\\n    2)\n" + NEW,
    "indented": "    def f():\n        return 'new'",
    "time": "\n%%time\n%matplotlib inline\n" + NEW,
    "capture": "%%capture out\n%%time\n" + NEW,
    "inside": "def f():\n    !touch ran\n    %time x = 'ne'\n    y = %time x + 'w'\n    return y",
    "operator": "%ls\ndef f():\n    return ('n%sw'\n    % 'e')",
}
LEAVING = {
    "script": "%%script false\n" + NEW,
    "writefile": "%%writefile ran\n" + NEW,
    "timeit": "%%timeit\n" + NEW,
    "prose": "Now we try it (see above",
    "other": "def show(x):\n    print x  # as in def f",
    "method": "class A:\n    def f(self) pass",
}


def write(*cells):
    cells = [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]
    Path("a.ipynb").write_text(json.dumps({"cells": cells}))
    return "a.ipynb"


@pytest.mark.parametrize(("cells", "wanted"), [(REPLACING, "new"), (LEAVING, "old")], ids=["new", "old"])
def test_the_definition_is_jupyters(cells, wanted):
    named = [cell.replace("def f", f"def f_{name}") for name, later in cells.items() for cell in (OLD, later)]
    theirs = load_definitions(write(*named))
    assert {name: getattr(theirs, f"f_{name}")() for name in cells} == dict.fromkeys(cells, wanted)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ((OLD, "def f()\n    return 'new'"), "code cell 2 is not valid Python.*definition of f"),
        ((OLD, "%%cython\ncpdef f():\n    return 'new'"), "code cell 2.*definition of f"),
        (("A = 1\ndef f(): return A", "A = 2\nprint A"), "code cell 2.*definition of A"),
        ((OLD, "@absent\n" + NEW), "definition of f failed with NameError.*code cell 2"),
    ],
)
def test_an_older_definition_never_stands_in(cells, words):
    with pytest.raises(Unusable, match=words):
        load_definitions(write(*cells))


def test_a_broken_definition_that_is_replaced_does_not_matter():
    assert load_definitions(write(OLD, "def f(:", "@absent\n" + OLD, NEW)).f() == "new"


def test_a_stray_broken_cell_leaves_the_verdict():
    notebook = write(PCA, "def plot_pca(X):\n    print X")
    assert check(subject=notebook, only=ORTHONORMAL).code == 0


@pytest.mark.parametrize("name", ["pca", "kmeans"])
def test_a_broken_algorithm_is_not_left_out(name):
    result = check(subject=write(PCA, f"def {name}(X, k):\n    print X"), only=ORTHONORMAL)
    assert result.code == 2 and "code cell 2 is not valid Python" in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_the_subjects_interpreter_needs_no_ipython():
    venv.create("bare", symlinks=True)
    (packages,) = Path("bare").glob("lib/*/site-packages")
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / folder.name).symlink_to(folder)
    assert spawn("bare/bin/python", "-c", "import IPython").code == 1
    write(PCA, WRONG_PCA + "np.argmin?")
    Path("subject.py").write_text(
        "from unsupcheck import load_definitions\n"
        "theirs = load_definitions('a.ipynb')\n"
        "def pca(X, k): return theirs.pca(X, k)"
    )
    assert check("--python", "bare/bin/python", only=ORTHONORMAL).laws[ORTHONORMAL]["status"] == "failed"
