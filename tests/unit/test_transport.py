import contextlib
import io
import os
import random
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from unsupcheck._messages import UsageError
from unsupcheck._settings import Source
from unsupcheck._subject import InProcess, Signature, connect, load, process

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
X = np.arange(6.0).reshape(3, 2)

SUBJECT = """
import ctypes, functools, os, random, subprocess, sys, time, warnings
from os.path import join
import numpy as np

CONVENTIONS = {"pca": {"ddof": np.int64(1)}}
VERSIONS = {"mine": 2}
print("noise at import")

def pca(X, k, X_new=None, *rest, odd=1, **more): pass
pca__fixed = functools.partial(pca, X_new=None)
cached = functools.lru_cache(lambda X: X)
def _private(): pass
class Model: pass

def echo(X): return {"X": X, "fortran": X.flags.f_contiguous, "writable": X.flags.writeable, "none": None}
def draw(): return [np.random.random(), random.random()]
def scribble(X, init): init["means"][0] += 1
def fail(): print("about to fail"); raise ValueError(object())
def decline(): raise NotImplementedError("no ward")
def leave(): sys.exit(3)
def allocate(): np.ones(2**58)
def ask(): input()
def warn(): warnings.warn("mind"); raise ValueError
def spin():
    while True: pass
def flood():
    while True: print("x" * 999)
def pid(): os.write(1, b"from C"); return os.getpid()
def crash(): print("last words"); ctypes.string_at(0)
def grow(): hoard = np.ones(2**24); time.sleep(60)
def spawn(): return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid
def wait():
    while not os.path.exists("resumed"): time.sleep(0.01)
def fork(own):
    shared = np.ones(2**23)
    children = []
    for _ in range(5):
        if not (child := os.fork()):
            if own: shared += 1
            time.sleep(1 + 30 * own)
            os._exit(0)
        children.append(child)
    for child in children: os.waitpid(child, 0)
def hold_the_lock(): sum(range(10**15))
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("transport") / "varied_subject.py"
    path.write_text(SUBJECT)
    return Source(str(path))


@pytest.fixture(scope="module")
def worker(source):
    with connect(source) as transport:
        yield transport


@pytest.fixture(params=["worker", "in process"])
def either(request, source, worker):
    return worker if request.param == "worker" else InProcess(load(source))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "path_hooks", list(sys.path_hooks))


def call(transport, function, *, seed=0, timeout=20, **arguments):
    return transport.call(function, arguments, seed=seed, timeout=timeout)


def value_of(transport, function, **options):
    return call(transport, function, **options).outputs["values"].tolist()


def ends(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 10
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
    return True


def test_hello_lists_the_modules_own_functions(either):
    functions = either.hello.functions
    assert functions["pca"] == Signature(frozenset({"X", "k", "X_new", "odd"}), frozenset({"X", "k"}))
    assert functions["pca__fixed"].arguments == {"X", "k", "odd"}
    assert "cached" in functions
    assert not functions.keys() & {"join", "_private", "Model"}
    assert (either.hello.conventions, either.hello.versions) == ({"pca": {"ddof": 1}}, {"mine": "2"})


@pytest.mark.parametrize(
    "array",
    [X, np.asfortranarray(X), X.astype(np.float32), X.astype(np.int64), X[:1, :1], X[::-1], X * np.nan],
)
def test_arrays_survive_the_round_trip(either, array):
    outputs = call(either, "echo", X=array).outputs
    np.testing.assert_array_equal(outputs["X"], array, strict=True)
    assert outputs["fortran"] == array.flags.f_contiguous
    assert outputs["writable"]
    assert "none" not in outputs


def test_the_seed_sets_both_generators(either):
    assert value_of(either, "draw", seed=5) == [np.random.RandomState(5).random(), random.Random(5).random()]


def test_our_own_generators_are_left_alone(source):
    transport = InProcess(load(source))
    before = random.getstate(), np.random.get_state()[1].tolist()
    call(transport, "draw")
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_an_overwritten_start_is_noticed_and_ours_is_untouched(either):
    init = {"means": np.zeros(2)}
    assert call(either, "scribble", X=X, init=init).overwritten == ("init",)
    assert not init["means"].any()


@pytest.mark.parametrize(
    ("function", "status", "message", "stderr"),
    [
        ("fail", "raised", "ValueError: <object object at 0x...>", "about to fail"),
        ("decline", "declined", "NotImplementedError: no ward", ""),
        ("leave", "raised", "SystemExit: 3", ""),
        ("ask", "raised", "EOFError", ""),
        ("warn", "raised", "ValueError", ""),
        ("allocate", "exhausted", "MemoryError", ""),
    ],
)
def test_exceptions_become_replies(either, function, status, message, stderr):
    reply = call(either, function)
    assert (reply.status, reply.stderr) == (status, stderr)
    assert reply.message.startswith(message)
    assert f"in {function}" in reply.where
    assert "calling.py" not in reply.where


@posix_only
@pytest.mark.parametrize("function", ["spin", "flood"])
def test_a_hang_costs_one_call(either, function):
    reply = call(either, function, timeout=0.3)
    assert (reply.status, reply.message) == ("hung", "no answer within 0.3 s")
    assert len(reply.stderr) <= 2000
    assert call(either, "draw").status == "ok"


@posix_only
def test_a_crash_costs_one_call(worker):
    reply = call(worker, "crash")
    assert (reply.status, reply.message, reply.stderr) == ("crashed", "killed by SIGSEGV", "last words")
    assert "in crash" in reply.where
    assert call(worker, "draw").status == "ok"


def test_a_greedy_worker_is_killed(worker, monkeypatch):
    monkeypatch.setattr(process, "MEMORY_SHARE", 100e6 / process.usable_memory())
    assert call(worker, "grow").status == "exhausted"


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and the sizes of shared pages")
@pytest.mark.parametrize(("own", "status"), [(False, "ok"), (True, "exhausted")])
def test_memory_that_forks_share_counts_once(worker, monkeypatch, own, status):
    monkeypatch.setattr(process, "MEMORY_SHARE", 300e6 / process.usable_memory())
    assert call(worker, "fork", own=own).status == status


@posix_only
@pytest.mark.parametrize("transport", ["connect(source)", "InProcess(load(source))"])
@pytest.mark.one_in(2)
def test_a_suspended_run_is_no_hang(source, transport):
    script = f"""
        import os, signal, threading
        from unsupcheck._settings import Source
        from unsupcheck._subject import InProcess, connect, load
        source = {source!r}
        subject = {transport}
        subject.hello
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGSTOP)).start()
        reply = subject.call("wait", {{}}, seed=0, timeout=2)
        print(reply.status, subject.call("spin", {{}}, seed=0, timeout=0.1).status)
    """
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(script)], stdout=subprocess.PIPE) as run:
        os.waitpid(run.pid, os.WUNTRACED)
        time.sleep(2.5)
        run.send_signal(signal.SIGCONT)
        time.sleep(0.2)
        Path("resumed").touch()
        assert run.stdout.read().split()[-2:] == [b"ok", b"hung"]


def test_restart_ends_the_worker_and_its_children(worker):
    first, child = value_of(worker, "pid"), value_of(worker, "spawn")
    assert value_of(worker, "pid") == first
    worker.restart()
    assert ends(first) and ends(child)
    assert value_of(worker, "pid") != first


@posix_only
def test_an_interrupt_leaves_no_worker(worker):
    pid = value_of(worker, "pid")
    threading.Timer(0.2, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            call(worker, "spin")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert ends(pid)


@posix_only
def test_a_busy_worker_dies_with_its_parent(source):
    script = f"""
        import os, threading
        from unsupcheck._settings import Source
        from unsupcheck._subject import connect
        worker = connect({source!r})
        print(worker.call("pid", {{}}, seed=0, timeout=20).outputs["values"], flush=True)
        threading.Timer(0.2, os.kill, (os.getpid(), 9)).start()
        worker.call("hold_the_lock", {{}}, seed=0, timeout=20)
    """
    parent = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True)
    assert ends(int(parent.stdout))


def test_the_users_modules_win_and_quick_edits_are_seen(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    Path("sub").mkdir()
    Path("wire.py").write_text("B = 10")
    Path("sub/mine.py").write_text("import fixtures, wire\ndef f(): return fixtures.A + wire.B")
    second = int(time.time()) - 5
    for a in (1, 2):
        Path("sub/fixtures.py").write_text(f"A = {a}")
        for cache in Path("sub").rglob("*.pyc"):
            os.utime(cache, (second + 0.15,) * 2)
        os.utime("sub/fixtures.py", (second + a / 10,) * 2)
        with connect(Source("sub/mine.py")) as transport:
            assert value_of(transport, "f") == a + 10


def test_a_file_in_a_package_can_import_relatively():
    Path("pkg").mkdir()
    Path("pkg/__init__.py").write_text("A = 4")
    Path("pkg/mine.py").write_text("from . import A\ndef f(): return A")
    for name in ("pkg/mine.py", "pkg.mine"):
        with connect(Source(name)) as transport:
            assert value_of(transport, "f") == 4


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Source("absent.py"), "no such file"),
        (Source("sklern"), "no file or importable module.*built-in subjects are.*sklearn"),
        (Source("broken.py"), r"(?s)No module named 'absent_library'.*broken.py\", line 1"),
        (Source("misdeclared.py"), "conventions for 'ddof'"),
        (Source("quits.py"), "no handshake: exited with code 4"),
        (Source("broken.py", python="/absent/python"), "cannot start /absent/python"),
        (Source("sklearn", function="kmeans"), "Python code that has no wrapper"),
        (Source(command=" "), "needs a command"),
    ],
)
def test_an_unusable_subject_gets_one_message(source, message):
    Path("broken.py").write_text("import absent_library")
    Path("misdeclared.py").write_text("CONVENTIONS = {'ddof': 1}")
    Path("quits.py").write_text("import os; os._exit(4)")
    with pytest.raises(UsageError, match=message):
        _ = connect(source).hello


def test_the_debugger_stops_in_the_users_function_and_where_it_raises(source, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("continue\ncontinue\n"))
    tracer = sys.gettrace()
    reply = call(InProcess(load(source), debug=True), "fail")
    sys.settrace(tracer)
    printed = capsys.readouterr().out
    assert reply.status == "raised"
    assert printed.count("-> def fail()") == 2
    assert printed.index("-> def fail()") < printed.index("\n(Pdb) about to fail")
