"""Further jobs start only where they pay, and never cost a verdict."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.project import PCA, QUICK, eventually, python, write_subject
from unsupcheck._run import jobs
from unsupcheck._run.driver import Check
from unsupcheck._settings import Options, Source

pytestmark = pytest.mark.usefixtures("project")
forking = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux alone")


class Here:
    """It waits for the further job's first move, so that it cannot do all the work before that."""

    def work(self, item):
        assert eventually(Path("tried").exists)
        return item, "here"

    def close(self):
        pass


class There(Here):
    def hello(self):
        pass

    def work(self, item):
        Path("tried").touch()
        return item, "there"


class Unloadable(There):
    def hello(self):
        Path("tried").touch()
        raise OSError("the licence is in use")


class Dying(There):
    def work(self, item):
        Path("tried").touch()
        os._exit(1)


class Hungry(There):
    def work(self, item):
        Path("tried").touch()
        time.sleep(600)


def shared(build, **engaging):
    found = []
    with closing(jobs.Jobs(Here(), build, 2, fork=True)) as two:
        two.engage(2, **engaging)
        two.spread("work", range(4), found.append)
    assert sorted(item for item, _ in found) == [0, 1, 2, 3]
    return {place for _, place in found}


@forking
@pytest.mark.parametrize("build", [There, Unloadable, Dying])
def test_what_a_further_job_cannot_do_is_done_here(build):
    assert ("there" in shared(build, unasked=False)) == (build is There)


@forking
def test_a_job_over_its_share_of_memory_hands_its_work_back(monkeypatch):
    monkeypatch.setattr(jobs._Job, "memory", lambda job: 2**60 * Path("tried").exists())
    assert shared(Hungry, unasked=True) == {"here"}


@forking
def test_a_subject_that_loads_for_longer_than_it_works_is_loaded_once():
    class Loading(There):
        def hello(self):
            Path("loaded").touch()

    Path("tried").touch()
    with closing(jobs.Jobs(Here(), Loading, 2, fork=True)) as two:
        two.engage(2, unasked=True, load=60, ahead=5)
        time.sleep(0.5)
    assert not Path("loaded").exists()


@pytest.mark.parametrize(
    ("subject", "asked", "variables", "most"),
    [
        (Source("oracle"), None, {}, 16),
        (Source("oracle"), None, {"OMP_NUM_THREADS": "8"}, 8),
        (Source("oracle"), None, {"PYTEST_XDIST_WORKER": "gw0"}, 1),
        (Source(command="worker"), None, {}, 1),
        (Source(command="worker"), 3, {}, 3),
        (os, None, {}, 1),
    ],
)
def test_the_most_jobs_on_a_large_machine(monkeypatch, subject, asked, variables, most):
    monkeypatch.setattr(jobs, "usable_cores", lambda: 64)
    monkeypatch.setattr(jobs, "usable_memory", lambda: 2**38)
    os.environ.pop("PYTEST_XDIST_WORKER", None)
    os.environ |= {"OMP_NUM_THREADS": "1"} | variables
    assert Check(subject, Options(jobs=asked))._most_jobs() == most


@forking
def test_the_command_forks_its_jobs():
    parent = "open(f'/proc/{os.getppid()}/cmdline').read()"
    write_subject("while len(os.listdir('loads')) < 2: time.sleep(0.05)", more=PCA)
    with open("subject.py", "a") as file:
        file.write(f"open(f'loads/{{os.getppid()}}', 'w').write({parent})\n")
    Path("loads").mkdir()
    only = ["--only=silhouette.range", "--only=pca.orthonormal"]
    assert python("-m", "unsupcheck", "check", "subject.py", *QUICK, "-j2", *only).code == 0
    first, second = (path.read_text() for path in Path("loads").iterdir())
    assert first == second and "-j2" in first


@pytest.mark.slow
def test_a_file_that_the_users_laws_hold_open_stays_theirs():
    write_subject()
    write_subject(name="other.py")
    Path("held.py").write_text("log = open('laws.log', 'a', buffering=1)")
    Path("laws.py").write_text(
        "import unsupcheck, held\n@unsupcheck.law('silhouette.logs')\ndef logs(X): print('.', file=held.log)"
    )
    words = ("--laws", "laws.py", "--only", "silhouette.logs", "--cases", 5, "-j", 2)
    assert python("-m", "unsupcheck", "check", "subject.py", "other.py", *words).code == 0
    assert set(Path("laws.log").read_text().split()) == {"."}
