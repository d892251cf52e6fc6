"""The wheel, installed outside the checkout and used as the gate of examples/project."""

import re
import shutil
import site
import sysconfig
import tarfile
import venv
from contextlib import chdir
from importlib.metadata import distributions
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

from tests.project import QUICK, ROOT, outcomes, python, spawn

LAYERS = ("oracle", "fixtures", "properties")


def leftovers(folder, names):
    """What a clone without symbolic links would not have."""
    return [name for name in names if name == "__pycache__" or Path(folder, name).is_symlink()]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in ("unsupcheck", *LAYERS):
        shutil.copytree(ROOT / name, folder / name, ignore=leftovers)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    with chdir(source):
        built = python("-c", "from setuptools import build_meta; build_meta.build_wheel('dist')")
    assert built.code == 0, built.err
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    """Of an environment that borrows our dependencies. A borrowed folder's editable installs stay inert."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    pip = ["-m", "pip", "--python", folder, "--disable-pip-version-check"]
    installed = python(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel)
    assert installed.code == 0, installed.err
    Path(paths["purelib"], "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return Path(paths["scripts"])


def test_the_wheel_holds_every_file_under_one_top_level_name(source, wheel):
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (
        path for name in ("unsupcheck", *LAYERS) for path in (source / name).rglob("*") if path.is_file()
    )
    names = {path.relative_to(source).as_posix() for path in files if "__pycache__" not in path.parts}
    assert packed == {f"unsupcheck/{name.removeprefix('unsupcheck/')}" for name in names}


@pytest.mark.parametrize(
    ("name", "faulty", "good"),
    [
        ("threadpoolctl", ["3.1.0", "3.4.0"], "3.5.0"),  # they do not find NumPy's BLAS
        ("duckdb", ["1.2.0", "1.5.6"], "2.0.0"),  # they misread wide decimals in Parquet
    ],
)
def test_the_wheel_asks_for_releases_that_work(wheel, name, faulty, good):
    needed = map(Requirement, next(distributions(path=[str(wheel)])).requires)
    releases = next(one.specifier for one in needed if one.name == name)
    assert list(releases.filter([*faulty, good])) == [good]


def test_the_sdist_holds_what_its_tests_need(scripts, project):
    def unwanted(folder, names):
        return [
            name
            for name in names
            if name in (".git", ".venv", "node_modules", "build", "dist", "__pycache__")
        ]

    shutil.copytree(ROOT, "source", symlinks=True, ignore=unwanted)
    with chdir("source"):
        built = python("-c", "from setuptools import build_meta; build_meta.build_sdist('..')")
    assert built.code == 0, built.err
    with tarfile.open(next(project.glob("*.tar.gz"))) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
        archive.extractall("unpacked", filter="data")
    folders = ("benchmarks", "docs", "examples", "tests", "unsupcheck", *LAYERS)
    files = [path for name in folders for path in Path("source", name).rglob("*") if path.is_file()]
    assert {path.relative_to("source").as_posix() for path in files} - packed == set()
    with chdir(next(project.glob("unpacked/*"))):
        tests = (
            "properties/test_laws.py",
            "tests/cli/test_cli.py",
            "--subject=examples/project/clustering.py",
        )
        only = ("--laws-profile=quick", "-k", "nearest-center")
        result = spawn(scripts / "python", "-m", "pytest", *tests, *only, PYTHONPATH="")
    assert result.code == 0 and "1 passed" in result.out, result


def test_the_example_workflow_installs_from_the_project_alone(wheel, project):
    workflow = (ROOT / "examples/project/.github/workflows/laws.yml").read_text()
    assert "${{" not in workflow  # a fork's pull request may get no variables and no secrets
    shutil.copytree(wheel.parent, re.search(r"--wheel-dir (\S+)", workflow)[1])
    installed = re.search(r"run: pip install (.+)", workflow)[1]
    assert [path.name for path in project.glob(installed)] == [wheel.name]


def test_the_example_projects_gate_is_green_and_a_planted_bug_turns_it_red(scripts, project, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    shutil.copytree(ROOT / "examples" / "project", project, dirs_exist_ok=True)
    for name in LAYERS:
        Path(f"{name}.py").write_text("raise RuntimeError('this module belongs to the user')")
    home = spawn(scripts / "python", "-c", "import unsupcheck; print(unsupcheck.__file__)").out
    assert home.startswith(str(scripts.parent))

    green = spawn(scripts / "unsupcheck", "check", *QUICK)
    assert green.code == 0, green
    assert outcomes(".unsupcheck/junit.xml")["kmeans.one-step"][0] == "passed"

    code = Path("clustering.py")
    code.write_text(
        code.read_text().replace("points[labels == label].mean(", "np.median(points[labels == label], ")
    )
    red = spawn(scripts / "unsupcheck", "check", *QUICK, "--only", "kmeans.one-step")
    assert red.code == 1 and "FAILED kmeans.one-step" in red.out
    items = spawn(scripts / "python", "-m", "pytest", "-k", "one-step")
    assert items.code == 1 and "FAILED kmeans.one-step" in items.out
