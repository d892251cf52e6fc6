"""Which layer may import what."""

import ast
import sys

import pytest

from tests.project import ROOT, python

NUMERICAL = ("numpy", "scipy.linalg", "scipy.special", "scipy.spatial.distance")
ALLOWED = {
    "oracle": (*NUMERICAL, "unsupcheck.oracle"),
    "fixtures": (*NUMERICAL, "unsupcheck.oracle", "unsupcheck.fixtures", "hypothesis"),
    "properties": (*NUMERICAL, "unsupcheck.oracle", "unsupcheck.fixtures", "unsupcheck.properties"),
    "unsupcheck/_transport/worker": ("numpy",),  # it runs where nothing of ours is installed
}
WRAPPED = {
    "sklearn": "sklearn",
    "scipy.cluster": "scipy",
    "faiss": "faiss",
    "cv2": "opencv",
    "fastcluster": "fastcluster",
    "statsmodels": "statsmodels",
}


def imports(folder):
    """Each file with each absolute name that it imports, in functions too."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())) if path.name != "test_laws.py" else ():
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_imports_only_what_lies_below_it(layer):
    found, allowed = list(imports(layer)), (*sys.stdlib_module_names, *ALLOWED[layer])
    assert found
    assert [(path, name) for path, name in found if not within(name, allowed)] == []


def test_a_wrapped_library_is_imported_only_by_its_own_subject():
    drawing = "scipy.cluster.hierarchy.dendrogram"  # of the oracle's merges; it computes no result
    found = [(path, name) for path, name in imports("unsupcheck") if name != drawing]
    for library, subject in WRAPPED.items():
        importers = {path for path, name in found if within(name, [library])}
        assert importers == {ROOT / "unsupcheck" / "subjects" / f"{subject}.py"}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("unsupcheck.oracle", {"sklearn", "scipy.cluster", "hypothesis", "matplotlib", "pytest"}),
        ("unsupcheck._pytest.plugin", {"numpy", "hypothesis"}),  # every start of pytest loads it
        ("unsupcheck._cli.check", {"sklearn", "matplotlib", "pandas", "pytest"}),
    ],
)
def test_an_import_loads_nothing_that_it_does_not_need(module, unwanted):
    loaded = set(python("-c", f"import sys, {module}; print(*sys.modules)").out.split())
    assert module in loaded and not loaded & unwanted
