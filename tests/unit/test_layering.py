"""Which layer may import what."""

import ast
import inspect
import re
import sys
from functools import partial
from graphlib import TopologicalSorter
from types import ModuleType

import pytest

from tests.project import ROOT, python
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS

# Each imports only from those before it. docs/architecture.md says what they are for.
LAYERS = (
    *("oracle", "fixtures", "properties", "fixtures.strategies", "strategies", "evidence"),
    *("_messages", "_files", "_machine", "_settings", "subjects", "_subject", "_adapt", "_tables", "_run"),
    *("_compare", "_explore", "_report", "_audit", "_new", "_export"),
    *("_api", "_verify", "_pytest", "_cli", "__main__"),
)
NUMERICAL = ("numpy", "scipy", "unsupcheck")
ALLOWED = {
    "oracle": NUMERICAL,
    "fixtures": (*NUMERICAL, "hypothesis"),
    "properties": NUMERICAL,
    "unsupcheck/_subject/worker": ("numpy",),  # it runs where nothing of ours is installed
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
        for node in ast.walk(ast.parse(path.read_bytes())) if not path.name.startswith("test_") else ():
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_imports_only_its_own_few_libraries(layer):
    found, allowed = list(imports(layer)), (*sys.stdlib_module_names, *ALLOWED[layer])
    assert found
    assert [(path, name) for path, name in found if not within(name, allowed)] == []


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("unsupcheck.")


def own_imports():
    """Each module of ours with those that it imports, named without `unsupcheck.`."""
    folders = ("oracle", "fixtures", "properties", "unsupcheck")
    graph = {module_of(path): set() for folder in folders for path in (ROOT / folder).rglob("*.py")}
    for path, name in (pair for folder in folders for pair in imports(folder)):
        name = name.removeprefix("unsupcheck.") if name.startswith("unsupcheck.") else ""
        parent = name.rpartition(".")[0]
        meant = [
            found for found in (name, f"{name}.__init__", parent, f"{parent}.__init__") if found in graph
        ]
        graph[module_of(path)].update(meant[:1])
    return {module: needed - {module} for module, needed in graph.items() if module != "__init__"}


def test_the_layers_import_one_way():
    def height(module):
        return max(place for place, layer in enumerate(LAYERS) if within(module, [layer]))

    pairs = [(module, other) for module, needed in own_imports().items() for other in needed]
    assert {module.partition(".")[0] for pair in pairs for module in pair} == {
        layer.partition(".")[0] for layer in LAYERS
    }
    assert [(module, other) for module, other in pairs if height(other) > height(module)] == []


def test_no_imports_form_a_cycle():
    assert list(TopologicalSorter(own_imports()).static_order())


def test_only_the_adapters_name_a_function_or_a_field():
    names = {n for f in FUNCTIONS.values() for n in (f.name, *f.form.inputs, *f.outputs)}
    names -= {"X", "k", "seed", "values", "calls"}  # any function has its data, a seed, a size and sequences

    def named(path):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        texts = (
            node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
        )
        return names & {text.partition(".")[0] for text in texts}

    files = [path for path in (ROOT / "unsupcheck").rglob("*.py") if "subjects" not in path.parts]
    files = [path for path in files if "_tables" not in path.parts]  # there, "labels" is a table's heading
    assert {path.name: named(path) for path in files if named(path)}.keys() <= {
        "estimators.py",  # it knows what that library's names do not say
        "starts.py",  # it writes centers or a mixture into code that takes none
        *("_explore.py", "pages.py"),  # it runs the oracle, not a subject
    }


def readers_of_conventions(checks):
    """Among these and all the helpers that they reach. An observation's methods are meant to read them."""
    waiting, seen, readers = list(checks), set(), set()
    while waiting:
        function = inspect.unwrap(waiting.pop())
        if isinstance(function, partial):
            waiting += filter(callable, [function.func, *function.args, *function.keywords.values()])
            continue
        ours = inspect.isfunction(function) and function.__module__.startswith(("unsupcheck.", __name__))
        if not ours or function in seen:
            continue
        seen.add(function)
        scope = function.__globals__ | inspect.getclosurevars(function).nonlocals
        names = set(names_in(function.__code__))
        if "conventions" in names:
            readers.add(function.__name__)
        named = [scope[name] for name in names if name in scope]
        named += [vars(module).get(name) for module in filter(inspect.ismodule, named) for name in names]
        waiting += filter(callable, named)
    return readers


def names_in(code):
    yield from (*code.co_names, *code.co_freevars, *(text for text in code.co_consts if type(text) is str))
    for inner in filter(inspect.iscode, code.co_consts):
        yield from names_in(inner)


def test_no_law_reads_a_convention():
    assert (
        readers_of_conventions(
            f for law in LAWS.values() for f in (law.check, *getattr(law.check, "premises", ()))
        )
        == set()
    )


def test_a_convention_is_seen_however_a_law_reaches_it():
    def helper(fit):
        return [fit.conventions[name] for name in fit.names]

    def between(fit, then):
        return then(fit)

    module = ModuleType("helpers")
    module.shared = helper
    for law in (
        lambda fit: between(fit, helper),
        lambda fit: module.shared(fit),
        partial(between, then=helper),
    ):
        assert readers_of_conventions([law]) == {"helper"}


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
        ("unsupcheck._run.driver", {"scipy.spatial", "scipy.cluster"}),
        ("unsupcheck._cli.check", {"sklearn", "matplotlib", "pandas", "pytest"}),
    ],
)
def test_an_import_loads_nothing_that_it_does_not_need(module, unwanted):
    loaded = set(python("-c", f"import sys, {module}; print(*sys.modules)").out.split())
    assert module in loaded and not loaded & unwanted


def test_the_tests_import_no_benchmark():
    paths = list((ROOT / "tests").rglob("*.py"))
    assert paths and [p for p in paths if re.search(r"^(from|import) benchmarks", p.read_text(), re.M)] == []
