"""A subject cannot take the run down."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.project import CASE, HALVED, LAW, QUICK, check, cli, eventually, read, write_subject
from unsupcheck._subject import process
from unsupcheck.properties.catalogue import FUNCTIONS

pytestmark = pytest.mark.usefixtures("project")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# Its second function runs after the silhouette, and makes a call that never ends.
STUCK = """
def pca(X, k):
    if k == 1 and len(X) < 6:
        open("stuck", "w").close()
        time.sleep(600)
    return {"components": np.linalg.svd(X - X.mean(axis=0))[2][:k]}
"""


def on_singletons(action):
    return f"if (own == 1).any(): print('last words', file=sys.stderr); {action}"


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("any(iter(int, 1))", "no answer within 1 s"),
        pytest.param("ctypes.string_at(0)", "SIGSEGV", marks=posix_only),
        ("sys.exit(3)", "SystemExit: 3"),
        ("os._exit(0)", "exited with code 0"),
        ("input()", "EOFError"),
        ("np.empty(2**58)", "MemoryError"),  # beyond any address space, so nothing is really taken
    ],
    ids=["endless loop", "segfault", "sys.exit", "os._exit", "stdin", "huge allocation"],
)
@pytest.mark.one_in(3)
def test_misbehavior_fails_with_its_input_and_the_run_goes_on(action, message):
    write_subject(on_singletons(action), more="def pca(X, k): return {'components': np.eye(X.shape[1])[:k]}")
    result = check("--timeout", 1, "--only", "pca.orthonormal")
    law = result.laws[LAW]
    assert result.code == 1 and result.report["complete"]
    assert (law["status"], law["tier"], law["worst_ratio"]) == ("failed", "degenerate", None)
    assert message in law["message"] and "last words" in law["message"] and "last words" in result.out
    labels = law["counterexample"]["labels"]
    assert min(map(labels.count, labels)) == 1
    assert result.laws["pca.orthonormal"]["status"] == "passed"
    assert cli("replay", CASE, "--timeout", 1).code == 1


def test_a_subject_that_hoards_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(process, "MEMORY_SHARE", 2**27 / process.usable_memory())
    write_subject("hoard = np.ones(2**24); time.sleep(600)")  # 128 MiB, and the limit is lowered to that
    result = check()
    assert result.code == 1 and "ran out of memory" in result.out


@posix_only
def test_what_c_code_prints_harms_nothing():
    write_subject("libc = ctypes.CDLL(None); libc.puts(b'{noise'); libc.fflush(None)")
    result = check()
    assert result.code == 0 and "noise" not in result.out + result.err


def test_a_subject_that_always_hangs_is_waited_for_less_than_a_minute(monkeypatch):
    """With the default timeout, on every variant. The waits are added up, and cut short."""
    waits, receive = [], process.Remote._receive

    def impatient(self, timeout):
        waits.append(timeout)
        return receive(self, 0.01)

    monkeypatch.setattr(process.Remote, "_receive", impatient)
    arguments = {name: ", ".join(function.arguments) for name, function in FUNCTIONS.items()}
    arguments["gmm"] += ", covariance_type"
    functions = (f"def {name}({names}): time.sleep(600)" for name, names in arguments.items())
    Path("subject.py").write_text("\n".join(["import time", *functions]))
    result = check(only=None)
    assert result.code == 1 and {law["status"] for law in result.report["laws"]} == {
        "failed",
        "undecided",
        "skipped",
    }
    assert 10 <= sum(waits) < 60


def running(child):
    try:
        return child.is_running() and child.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@posix_only
@pytest.mark.parametrize(("name", "jobs"), [("SIGINT", 1), ("SIGINT", 2), ("SIGTERM", 1), ("SIGHUP", 2)])
@pytest.mark.one_in(3)
def test_an_interrupt_leaves_a_partial_report_and_no_child(name, jobs):
    write_subject(HALVED, more=STUCK)
    command = [sys.executable, "-m", "unsupcheck", "check", "subject.py", *QUICK, "--json", "report.json"]
    command += ["--timeout=600", f"--jobs={jobs}", f"--only={LAW}", "--only=pca.orthonormal"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.Signals[name], signal.SIG_DFL),  # a background job ignores it
    ) as run:
        try:
            assert LAW in run.stderr.readline() and eventually(Path("stuck").exists)
            children = psutil.Process(run.pid).children(recursive=True)
            run.send_signal(signal.Signals[name])
            out, _ = run.communicate(timeout=120)
        finally:
            run.kill()
    report = read("report.json")
    assert run.returncode == 2 and "INCOMPLETE: 1 failed" in out and Path(CASE).exists()
    assert not report["complete"] and [law["id"] for law in report["laws"]] == [LAW]
    assert children and eventually(lambda: not any(map(running, children)))
