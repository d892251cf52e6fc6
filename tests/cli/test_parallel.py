"""However the work is spread, the verdicts, counts and counterexamples are those of a serial run."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import unsupcheck
from tests.project import CASE, HALVED, LAW, PCA, QUICK, check, cli, python, read, run_pytest, write_subject
from unsupcheck._subject.process import THREAD_VARIABLES

pytestmark = pytest.mark.usefixtures("project")

ENVIRONMENTS = pytest.mark.parametrize("variables", [{}, {"CI": "true"}], ids=["at home", "in CI"])
# For one connection, on a free port of this machine's loopback.
SOCKET_WORKER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver

socketserver.execmodel = get_execmodel("main_thread_only")
listener = socketserver.bind_and_listen("127.0.0.1:0", socketserver.execmodel)
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener)
"""


def write_project():
    write_subject(HALVED, more=PCA)
    Path("test_it.py").write_text(
        "import unsupcheck\ntest_laws = unsupcheck.as_tests('subject.py', profile='quick', seed=3)"
    )


def saved_cases():
    return {path.name: read(path) for path in Path(".unsupcheck").glob("*.*.json")}


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("serial")):
        write_project()
        items = run_pytest()[1]
        shutil.rmtree(".unsupcheck")
        report = unsupcheck.check("subject.py", profile="quick", seed=3).to_json()
        assert items[f"test_laws[{LAW}]"][0] == "failure" and len(items) == len(report["laws"])
        return {"report": report | {"seconds": None}, "items": items, "cases": saved_cases()}


@ENVIRONMENTS
@pytest.mark.one_in(2)
def test_jobs_equal_a_serial_run(serial, variables):
    write_project()
    words = ["check", "subject.py", *QUICK, "--seed=3", "-j2", "--json=report.json"]
    result = python("-m", "unsupcheck", *words, **variables)
    assert result.report | {"seconds": None} == serial["report"]
    assert saved_cases() == serial["cases"]


@ENVIRONMENTS
@pytest.mark.one_in(2)
def test_xdist_equals_a_serial_run(serial, variables):
    write_project()
    assert run_pytest("-n", 2, **variables)[1] == serial["items"]
    assert saved_cases() == serial["cases"]


def test_a_selection_changes_no_verdict(serial):
    write_project()
    assert check("--seed=3").laws[LAW] in serial["report"]["laws"]


@contextmanager
def socket_worker(folder):
    """With a copy of the project in a folder of its own, as on another machine."""
    folder.mkdir()
    with chdir(folder):
        write_project()
    command = [sys.executable, "-c", SOCKET_WORKER]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as worker:
        try:
            yield f"--tx=socket=127.0.0.1:{int(worker.stdout.readline())}//chdir={folder}"
        finally:
            worker.kill()


@pytest.mark.slow
def test_a_counterexample_from_a_socket_worker_replays_here(serial, project):
    (project / "home").mkdir()
    with ExitStack() as stack:
        workers = [stack.enter_context(socket_worker(project / name)) for name in ("one", "two")]
        os.chdir("home")
        write_project()
        result, items = run_pytest("--dist=load", *workers)
    assert items == serial["items"], result.out
    assert list(project.glob(f"[ot]*/{CASE}"))
    assert saved_cases() == serial["cases"]
    assert cli("replay", CASE).code == 1


@pytest.mark.parametrize(
    ("chosen", "jobs", "expected"),
    [({}, 2, "1 1"), ({"OMP_NUM_THREADS": "3"}, 1, "3 3"), ({"OPENBLAS_NUM_THREADS": "2"}, 1, "1 2")],
)
def test_workers_get_one_thread_unless_the_user_chose(chosen, jobs, expected):
    for name in THREAD_VARIABLES:
        os.environ.pop(name, None)
    os.environ |= chosen
    write_subject(more="exit('{OMP_NUM_THREADS} {OPENBLAS_NUM_THREADS}'.format(**os.environ))")
    with pytest.raises(unsupcheck.UsageError, match=f"SystemExit: {expected}"):
        unsupcheck.check("subject.py", jobs=jobs)


def test_a_subject_in_this_process_gets_one_thread_for_the_run_only():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info()}

    def silhouette(X, labels):
        seen.update(threads())
        raise NotImplementedError

    for name in THREAD_VARIABLES:
        os.environ.pop(name, None)
    seen = set()
    with threadpool_limits(2):
        before = threads()
        unsupcheck.check(silhouette)
        assert seen == {1} and threads() == before
