"""`config=True`, and the flags that pytest gets for `as_tests`."""

import runpy
from pathlib import Path

import pytest

import unsupcheck
from tests.project import CASE, HALVED, LAW, PCA, SLIGHT, cli, configure, run_pytest, write_subject

pytestmark = pytest.mark.usefixtures("project")

TABLE = f"subject = 'subject.py'\nonly = ['{LAW}']\nprofile = 'quick'\n"


def test_the_projects_settings_give_the_report_of_the_command():
    write_subject(HALVED)
    Path("rows.csv").write_text("a;b;c\n" + "".join(f"{i},5;{i * i % 7};x\n" for i in range(30)))
    reading = "data = 'rows.csv'\ndecimal = ','\ncolumns = ['a', 'b']\n"
    configure(TABLE + reading + "seed = 3\ngenerated-only = true\njson = 'report.json'")
    report = unsupcheck.check(config=True).to_json()
    assert not Path("report.json").exists()
    expected = cli("check").report
    assert report["exit_code"] == 1 and report | {"seconds": 0} == expected | {"seconds": 0}


def test_they_apply_only_when_asked_for_and_the_call_wins():
    write_subject(SLIGHT)
    configure(TABLE + "strict = true")
    assert not unsupcheck.check(config=True).ok
    assert unsupcheck.check(config=True, strict=False).ok
    assert unsupcheck.check("subject.py", only=LAW, profile="quick").ok


def test_what_describes_the_subject_applies_to_it_alone():
    Path("subject.py").write_text(PCA)
    configure("subject = 'subject.py'\nonly = 'pca.variances'\ncases = 5\ndeclare = { ddof = 1 }")
    assert unsupcheck.check(Path("subject.py"), config=True).counts == {"failed": 1}
    configure("subject = 'subject.py'\ncases = 5\ndeclare = { ddof = 1 }\njobs = 2")
    report = unsupcheck.check(runpy.run_path("subject.py")["pca"], config=True, only="pca.variances")
    assert report.ok and report.laws[0].decided < 25


@pytest.mark.parametrize(
    ("text", "config", "message"),
    [
        ("", False, "or config=True for the one under"),
        ("", "other.toml", "must be True or False"),
        ("[tool.unsupchek]", True, r"needs \[tool.unsupcheck\] in .* Did you mean"),
        ("[tool.unsupcheck]", True, "give either a subject or command=$"),
        ("[tool.unsupcheck]\nprofil = 'quick'", True, "Did you mean 'profile'"),
    ],
)
def test_settings_that_cannot_be_used_raise(text, config, message):
    Path("pyproject.toml").write_text(text)
    with pytest.raises(unsupcheck.UsageError, match=message):
        unsupcheck.check(config=config)


def test_as_tests_finds_the_project_from_any_folder(monkeypatch):
    write_subject(HALVED)
    configure(TABLE + "jobs = 'auto'\nmax-time = 0.001")
    Path("tests/broken").mkdir(parents=True)
    Path("tests/pyproject.toml").write_text("[tool.other]")
    Path("tests/broken/pyproject.toml").write_text("[tool.unsupcheck]\nprofil = 'quick'")
    for name, folder in {"found": "tests", "broken": "tests/broken"}.items():
        code = f"import unsupcheck\ntest_{name} = unsupcheck.as_tests(config=True)"
        Path(folder, f"test_{name}.py").write_text(code)
    with monkeypatch.context() as inside:
        inside.chdir("tests")
        items = run_pytest()[1]
    assert len(items) == 2 and f"FAILED {LAW}" in items[f"test_found[{LAW}]"][1]
    assert "unknown key 'profil'" in items["test_broken[subject]"][1]
    assert cli("replay", CASE).code == 1


def test_pytests_flags_win_unless_the_project_defines_them_itself():
    write_subject()
    Path("conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--laws-seed')")
    Path("test_mine.py").write_text(
        "import unsupcheck\n"
        f"test_laws = unsupcheck.as_tests('subject.py', only={LAW!r}, profile='deep', seed=1)\n"
        "def test_settings():\n"
        "    options = test_laws.pytestmark[0].args[1][0].suite.check.options\n"
        "    assert (options.profile, options.cases, options.seed) == ('quick', 7, 1)"
    )
    result, items = run_pytest("--laws-profile", "quick", "--laws-cases=7", "--laws-seed=theirs")
    assert result.code == 0 and [outcome for outcome, _ in items.values()] == ["passed"] * 2
