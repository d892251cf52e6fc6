"""Each kind of command, flag and declaration that a message prints is taken from it and run as it stands."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from scipy.cluster import hierarchy, vq
from sklearn import cluster, datasets, preprocessing

import unsupcheck
from tests.project import (
    CASE,
    HALVED,
    LAW,
    PCA,
    QUICK,
    check,
    cli,
    configure,
    run_pytest,
    write_subject,
)
from unsupcheck._settings import Source
from unsupcheck._subject.sources import command_for

pytestmark = pytest.mark.usefixtures("project")

IRIS = datasets.load_iris().data
FEW = ("--cases", 8, *QUICK)
VARIANCES = ("--only", "pca.variances", *FEW)
UNDIVIDED = PCA.replace(" / len(X)", "")  # right only under a declaration
AXES = """
import numpy as np

class Axes:
    def __init__(self, n_components{more}):
        self.k = n_components

    def fit(self, X):
        _, singular, Vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
        self.components_, self.explained_variance_ = Vt[: self.k], singular[: self.k] ** 2 / {divisor}
        return self
"""


def printed(result, pattern):
    """The pattern's group, in what a command printed."""
    text = result if isinstance(result, str) else result.out + result.err
    found = re.search(pattern.replace(" ", r"\s+"), text)
    assert found, text
    return found[1]


def words(result, pattern):
    return shlex.split(printed(result, pattern))


def follow(result, lead, *more):
    """Run the command that comes after these words."""
    return cli(*words(result, rf"{lead} unsupcheck (.*)"), *more)


def write(name, text):
    Path(name).write_text(text)


def worker(name):
    return "--exec", shlex.join(command_for(Source(name)))


@pytest.mark.parametrize(
    "reach",
    [
        lambda: ("my pca.py",),
        lambda: ("my pca.py", "--python", sys.executable, "--declare", "centered=True"),
        lambda: worker("my pca.py"),
        lambda: ("axes.py:Axes", "--as", "pca", "--param", "note=it's"),
    ],
    ids=["wrapper", "interpreter", "worker", "class"],
)
@pytest.mark.one_in(3)
def test_replay_shows_the_failure_and_its_likely_cause_again(reach):
    write("my pca.py", UNDIVIDED)
    write("axes.py", AXES.format(more=", note", divisor="1"))
    result = cli("check", *reach(), *VARIANCES)
    again = follow(result, "Replay:")
    assert again.code == 1 and printed(again, "Likely cause: (.*)") == printed(result, "Likely cause: (.*)")


def test_replay_gives_no_stale_cause_for_another_failure():
    write_subject(HALVED)
    assert "multiplied by 0.5" in check().out
    write_subject("s += 0.01")
    again = cli("replay", CASE)
    assert again.code == 1 and "multiplied by 0.5" not in again.out


def test_replay_looks_for_the_cause_where_the_file_has_none():
    write("subject.py", UNDIVIDED)
    path = check(only="pca.variances").laws["pca.variances"]["replay"]
    write(path, Path(path).read_text().replace('"cause"', '"other"'))
    assert "sums of squares" in printed(cli("replay", path), "Likely cause: (.*)")


def test_the_flags_that_replay_asks_for():
    write_subject(HALVED)
    cli("check", *worker("subject.py"), "--only", LAW, *FEW)
    assert cli("replay", CASE, *words(cli("replay", CASE), "If you trust it, add: (.*)")).code == 1


def test_the_replay_of_a_comparison():
    write("old one.py", AXES.format(more=", note", divisor="len(X)"))
    write("new.py", PCA.replace("/ len(X)", "/ len(X) * 3"))
    flags = "--old-param", "note=a b", "--declare", "ddof=0", "--timeout", 20, "--cases", 2
    again = follow(cli("compare", "old one.py:Axes", "new.py", "--as", "pca", *flags), "Replay:")
    assert again.code == 1 and "On 1 of 1 cases" in again.out


def test_the_commands_around_the_known_file():
    write_subject()
    check()
    known = words(cli("accept", "--baseline", "--known", "our file.json"), "Check with (.*)")
    write_subject("s = s.astype('float32')")
    assert follow(check(*known), "If that is meant, run:").code == 0
    assert check(*known).code == 0


def test_the_commands_that_a_pytest_item_prints():
    write_subject()
    check("--known", "ours.json")
    cli("accept", "--baseline")
    write_subject("s = s.astype('float32')")
    settings = f"known='ours.json', only={LAW!r}, profile='quick'"
    write("test_it.py", f"import unsupcheck\ntest_laws = unsupcheck.as_tests('subject.py', {settings})")
    result, _ = run_pytest("-k", "baseline")
    codes = [cli(*words(result, f"{lead} `unsupcheck (.*?)`")).code for lead in ("run", "then")]
    assert codes == [1, 0] and check("--known", "ours.json").code == 0


def test_a_baseline_among_many_is_accepted():
    write_subject()
    check()
    cli("accept", "--baseline")
    write_subject("s = s.astype('float32')")
    many = cli("check", ".", "-v", "-j", 1, "--only", LAW, *QUICK)
    assert follow(many, "If that is meant, run:").code == 0
    assert check().code == 0


@pytest.mark.parametrize(
    "own", ["", "CONVENTIONS = {'pca': {'approximate': False}, 'pca__b': {'ddof': None}}\n"]
)
def test_a_wrapper_gets_a_line_that_keeps_its_other_conventions(own):
    source = UNDIVIDED + UNDIVIDED.replace("def pca", "def pca__b") * bool(own) + own
    write("subject.py", source)
    write(
        "subject.py", source + printed(cli("check", "subject.py", *VARIANCES), "If that is meant, add: (.*)")
    )
    assert cli("check", "subject.py", *VARIANCES).code == 0


@pytest.mark.parametrize("reach", [lambda: ("axes.py:Axes", "--as", "pca"), lambda: worker("subject.py")])
def test_code_without_a_wrapper_gets_a_flag(reach):
    write("axes.py", AXES.format(more="", divisor="1"))
    write("subject.py", UNDIVIDED + "CONVENTIONS = {'pca': {'ddof': 1}}")  # which the flag has to win over
    result = cli("check", *reach(), *VARIANCES)
    assert cli("check", *reach(), *VARIANCES, *words(result, "If that is meant, add: (.*)")).code == 0


def test_a_declared_flag_adds_to_those_of_the_project():
    write("subject.py", UNDIVIDED)
    configure('subject = "subject.py"\ndeclare = ["ddof=None"]')
    assert cli("check", *VARIANCES, "--declare", "centered=True").code == 0


@pytest.mark.parametrize("whole_module", [False, True])
def test_python_gets_an_argument_or_a_line(whole_module):
    module = ModuleType("mine")
    exec(UNDIVIDED, vars(module))
    subject, settings = module if whole_module else module.pca, {"only": "pca.variances", "cases": 8}
    advice = printed(str(unsupcheck.check(subject, **settings)), "If that is meant, add: (.*)")
    exec(advice, vars(module)) if whole_module else settings.update(eval(f"dict({advice})"))
    assert unsupcheck.check(subject, **settings)


def test_the_declaration_of_an_approximate_method():
    nearly = "X = X - X.mean(axis=0)\n    X = X * (1 + 0.01 * np.cos(X / (X.std() or 1)))\n    _, singular"
    write(
        "subject.py",
        PCA.replace("_, singular", nearly).replace(', "variances": singular[:k] ** 2 / len(X)', ""),
    )
    command = "check", *worker("subject.py"), *QUICK
    assert cli(*command, *words(cli(*command), "by design, add: (.*)")).code == 0


def test_the_function_that_a_hint_names():
    write(
        "axes.py",
        AXES.format(more="", divisor="len(X)").replace(
            "X - X.mean(axis=0)", "(X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0), X.std(axis=0), 1)"
        ),
    )
    result = cli("check", "axes.py:Axes", "--as", "pca", *VARIANCES)
    assert (
        cli("check", "axes.py:Axes", *words(result, r"use (--as \w+)"), "--only", "*.variances", *FEW).code
        == 0
    )


def test_the_commands_of_new():
    assert follow(cli("new", "pca", "--output=-my pca.py"), "then run:", *VARIANCES).code == 0
    assert cli(*words(cli("new"), "`unsupcheck (.*)`")).code == 0
    assert cli(*words(cli("laws", "zzz"), "`unsupcheck (.*)`")).code == 0


def test_the_command_that_writes_an_inferred_wrapper():
    write("my axes.py", AXES.format(more=", note", divisor="len(X)"))
    result = cli("check", "my axes.py:Axes", "--as", "pca", "--param", "note=" + "a b " * 20, *VARIANCES)
    assert follow(follow(result, "write it as a wrapper:"), "Check it with:", *VARIANCES).code == 0


def test_the_command_that_saves_a_draft():
    write("my axes.py", AXES.format(more=", note", divisor="len(X)").replace("= n_c", "= note.x + n_c"))
    question = cli("check", "my axes.py:Axes", "--as", "pca")
    assert cli(*words(question, "`unsupcheck (.*?)` saves")).refused("wrote only a draft")
    assert Path("Axes_subject.py").read_text().strip() in question.err


PLAIN = AXES.format(more="", divisor="len(X)")
SCALED = PCA.replace("pca(X, k)", "my_pca(X, k, unit)").replace("/ len(X)", "/ len(X) / unit")


@pytest.mark.parametrize(
    ("source", "subject", "pattern"),
    [
        (PLAIN, "mine.py:Axes", "Say so with (--as FUNCTION)"),
        (PLAIN, "mine.py", r"(mine.py:NAME(?: --as \w+)?)"),
        (f"# a pca\n{PLAIN}".replace("n_components", "k"), "mine.py", r"(mine.py:NAME(?: --as \w+)?)"),
        (SCALED, "mine.py:my_pca", r"(--param \w+=VALUE)"),
    ],
    ids=["--as", ":NAME --as", ":NAME", "--param"],
)
@pytest.mark.one_in(3)
def test_the_answer_that_a_question_spells_out(source, subject, pattern):
    write("mine.py", source)
    answer = printed(cli("check", subject, *VARIANCES), pattern)
    answer = answer.replace("FUNCTION", "pca").replace("NAME", "Axes").replace("VALUE", "1").split()
    result = cli("check", *[subject] * answer[0].startswith("--"), *answer, *VARIANCES)
    assert result.code == 0, result


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("a;b\n1,500;2\n2,500;1\n7,250;9\n", "(--decimal ,) to read"),
        ("a;b\n1,500;2\n2,500;1\n7,250;9\n", "(--thousands ,) to read"),
        ("a;b\n1'500;2\n2'500;1\n7'250;9\n", "Add (.*?) to read"),
        ("a;b\n1 500;2\n2 500;1\n7 250;9\n", "Add (.*?) to read"),
        ("cm,kg\na,b\n1,2\n2,1\n7,9\n", r"add (--skip-rows \d+)"),
        ("2001,2002\n1,2\n2,1\n7,9\n", "with (--header)"),
        ("2001,2002\n1,2\n2,1\n7,9\n", "or (--no-header)"),
        ("2001,2002\n1,2\n2,1\n7,9\n", r"(--skip-rows \d+)"),
        ("name,a,b\nx,1,2\ny,2,1\nTotal,3,3\n", r"add (--keep-\S+)"),
        ("größe,b\n1,2\n2,1\n7,9\n", r"need (--encoding \S+)"),
    ],
)
def test_the_flags_for_a_table(text, pattern):
    Path("t.csv").write_bytes(text.encode("cp1252"))
    command = "explore", "t.csv", "--max-k", 2
    stopped = cli(*command)
    assert stopped.code == 2 and cli(*command, *words(stopped, pattern)).code == 0


def unsquared():
    return dict(zip(("centers", "inertia"), vq.kmeans(IRIS, 3, seed=0)))


def standardized():
    return {"labels": cluster.KMeans(3, random_state=0, tol=0).fit_predict(preprocessing.scale(IRIS))}


def capped():
    return dict(zip(("centers", "labels"), vq.kmeans2(IRIS, IRIS[:3], iter=1, minit="matrix")))


def on_a_sample():
    model = cluster.KMeans(3, random_state=0).fit(IRIS[::15])
    return {"centers": model.cluster_centers_, "labels": model.predict(IRIS)}


AUDITS = [("kmeans", unsquared), ("kmeans", standardized), ("kmeans", capped), ("kmeans", on_a_sample)]


@pytest.mark.parametrize(("function", "job"), AUDITS)
def test_the_advice_of_an_audit(function, job):
    np.save("X.npy", IRIS)
    np.savez("result.npz", **job())
    command = "audit", "X.npy", "--as", function, "--result", "result.npz"
    failed = cli(*command)
    flags = printed(failed, r"add (--(?:declare|param) \w+=\w+|--standardize)").replace("=N", "=1").split()
    assert (failed.code, cli(*command, *flags).code) == (1, 0)


@pytest.mark.parametrize(("function", "job"), AUDITS)
def test_the_advice_of_an_audit_in_python(function, job):
    failed = unsupcheck.audit(IRIS, job(), function)
    argument = printed(str(failed), r"add (\w+=(?:\{.*?\}|True))")
    assert not failed and unsupcheck.audit(IRIS, job(), function, **eval(f"dict({argument})", {"N": 1}))


def test_the_argument_that_an_audit_asks_for():
    np.save("X.npy", IRIS[::5])
    np.savez("result.npz", merges=hierarchy.linkage(IRIS[::5], "ward"))
    command = "audit", "X.npy", "--as", "linkage", "--result", "result.npz"
    flag, name = words(cli(*command), r"needs (--param \w+=)")
    assert cli(*command, flag, name + "ward").code == 0


@pytest.mark.parametrize(
    "command", ["explore X.npy --max-k 2", "audit X.npy --as silhouette --labels y.npy --result r.npz"]
)
def test_the_sample_that_a_long_table_needs(command, monkeypatch):
    monkeypatch.setattr("unsupcheck._explore.MAX_ROWS", 50)
    labels = np.arange(60 if "explore" in command else 50_002) % 2
    np.save("X.npy", labels[:, None] * 1.0)
    np.save("y.npy", labels)
    np.savez("r.npz", values=np.ones(len(labels)))
    assert cli(*command.split(), *words(cli(*command.split()), r"Add (--sample \d+)")).code == 0
