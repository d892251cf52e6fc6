import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import unsupcheck
from tests.project import check, write_subject
from unsupcheck._messages import UsageError
from unsupcheck._settings import Source
from unsupcheck._subject import Signature, connect, sources
from unsupcheck._subject.worker import wire

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "protocol.md").read_text(encoding="utf-8")
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs" / "protocol.schema.json").read_text()))
HELLO = '{"protocol": 1, "functions": {"f": {"arguments": ["X"]}}}\n'
AWKWARD = np.array([[0.1 + 0.2, np.nan, 5e-324], [np.inf, -np.inf, -1.7976931348623157e308]])

WORKERS = {
    "python": """
def echo(X, k=1): print("noise"); return {"X": X, "inertia": 0.5}
def fail(): print("noise"); raise ValueError("wrong")
def refuse(): raise NotImplementedError
""",
    "r": (ROOT / "unsupcheck/templates/worker.R").read_text()
    + """
serve(list(
  echo = function(X, k = 1) { print("noise"); list(X = X, inertia = 0.5) },
  fail = function() { cat("noise"); stop("wrong") },
  refuse = function() decline()
))
""",
    "javascript": (ROOT / "unsupcheck/templates/worker.mjs").read_text()
    + """
await serve({
  echo({ X, /* a, b */ k = [1, "}"] }) { console.log("noise"); return { X, inertia: 0.5 }; },
  fail: ({}) => { console.log("noise"); throw new Error("wrong"); },
  refuse: ({}) => { throw new Declined(); },
});
""",
}


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    if program == "Rscript" and subprocess.run([program, "-e", "library(jsonlite)"]).returncode:
        pytest.skip("the R package jsonlite is not installed")


@pytest.fixture(scope="module", params=WORKERS)
def source(request, tmp_path_factory):
    program, suffix = {"python": (None, "py"), "r": ("Rscript", "R"), "javascript": ("node", "mjs")}[
        request.param
    ]
    path = tmp_path_factory.mktemp("protocol") / f"echo.{suffix}"
    path.write_text(WORKERS[request.param])
    if program is None:
        return Source(str(path))
    need(program)
    return Source(command=shlex.join([program, str(path)]))


def scripted(tmp_path, reply, hello=HELLO, then="input()"):
    """A worker that writes these lines, whatever it is asked."""
    path = tmp_path / "scripted.py"
    path.write_text(
        f"print({hello!r}, end='', flush=True); input(); print({reply!r}, end='', flush=True); {then}"
    )
    return connect(Source(command=shlex.join([sys.executable, "-S", path.as_posix()])))


def call(transport, function="f", **arguments):
    return transport.call(function, arguments, seed=0, timeout=20)


def ok(outputs):
    return f'{{"id": 1, "status": "ok", "outputs": {outputs}}}\n'


def test_the_pages_messages_fit_the_schema():
    SCHEMA.check_schema(SCHEMA.schema)
    lines = "".join(re.findall(r"```json\n(.*?)```", PAGE, re.S)).splitlines()
    assert len(lines) == 4
    for line in lines:
        SCHEMA.validate(json.loads(line))
    assert not SCHEMA.is_valid({"id": 1, "status": "ok"})


def test_the_pages_worker_runs(tmp_path, monkeypatch):
    need("node")
    monkeypatch.chdir(tmp_path)
    Path("worker.js").write_text(re.search(r"```js\n(.*?)```", PAGE, re.S)[1])
    with connect(Source(command="node worker.js")) as transport:
        X = np.array([[0.0], [1], [4], [5]])
        assert call(transport, "calinski_harabasz", X=X, labels=np.array([0, 0, 3, 3])).outputs == {
            "values": 32
        }
        assert call(transport, "calinski_harabasz", X=X, labels=np.zeros(4, int)).status == "raised"


def test_every_line_fits_the_schema(source):
    calls = {"echo": {"X": AWKWARD, "k": 2}, "fail": {}, "refuse": {}}
    requests = b"".join(
        wire.to_line({"id": 1, "function": name, "arguments": arguments, "seed": 0}, binary=False)
        for name, arguments in calls.items()
    )
    replies = subprocess.run(sources.command_for(source), input=requests, capture_output=True).stdout
    assert len(replies.splitlines()) == 1 + len(calls)
    for line in (requests + replies).splitlines():
        SCHEMA.validate(json.loads(line, parse_constant=pytest.fail))


def test_every_worker_keeps_numbers_and_shapes(source):
    digits = np.random.default_rng(0).normal(size=(2, 3, 40)) * np.logspace(-200, 200, 40)
    with connect(source) as transport:
        assert transport.hello.functions["echo"] == Signature(frozenset("Xk"), frozenset("X"))
        for X in (
            AWKWARD,
            digits,
            np.ones((1, 1)),
            np.ones(1),
            np.asfortranarray(digits[0]),
            np.ones((3, 1)),
        ):
            outputs = call(transport, "echo", X=X).outputs
            assert (outputs["X"].shape, outputs["inertia"].shape) == (X.shape, ())
            np.testing.assert_array_equal(outputs["X"], X)
        failure = call(transport, "fail")
        assert (failure.status, failure.stderr) == ("raised", "noise")
        assert "wrong" in failure.message
        assert call(transport, "refuse").status == "declined"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[1, 2]]", np.array([[1, 2]])),
        ('[NaN, "-Infinity", null, 1]', np.array([np.nan, -np.inf, np.nan, 1])),
        ('{"shape": [], "data": [2]}', np.array(2.0)),
        ('{"shape": [1, 1], "dtype": "float32", "data": [0.5]}', np.float32([[0.5]])),
        ('{"shape": [1], "dtype": "int64", "data": [0.5]}', np.array([0.5])),
        ("\"__import__('os')\"", np.array("the string \"__import__('os')\"", dtype=object)),
    ],
)
def test_replies_are_read_liberally(tmp_path, text, expected):
    with scripted(tmp_path, "\n" + ok(text)) as transport:
        reply = call(transport)
    np.testing.assert_array_equal(reply.outputs["values"], expected, strict=True)
    assert reply.seconds > 0


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("Iteration 1\n", "stray line.*'Iteration 1'"),
        ("[1] 0.5\n", "stray line"),
        ('{"id": 1, "status": "ok", "outp', "truncated line"),
        ('{"id": 1, "status": "ok", "outp\n', "malformed or truncated"),
        ('{"id": 2, "status": "ok", "outputs": 1}\n', 'request 1 with the "id" 2'),
        ('{"id": 1, "status": "fine"}\n', "status"),
        ('{"id": 1, "status": "ok"}\n', 'without "outputs"'),
        (ok('{"a": {"shape": [1000000000, 1000000000], "data": [1]}}'), "does not fit 1 numbers"),
        (ok('{"a": {"shape": [1], "dtype": "object", "base64": "AAAAAAAAAAA="}}'), "dtype"),
        (ok('{"a": {"shape": [1], "base64": "A"}}'), "malformed array for 'a'"),
        (ok("[" * 20 + "]" * 20), "nested more than 16"),
        pytest.param(ok("[" * 100_000 + "]" * 100_000), "nested more than 16", id="very deep"),
    ],
)
def test_a_broken_reply_gets_one_message(tmp_path, reply, message):
    with scripted(tmp_path, reply, then="pass") as transport, pytest.raises(UsageError, match=message):
        call(transport)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("if next(calls) == 1: return 'garbage'", 2),
        ("if next(calls) == 2: return s[:-1]", 2),
        ("if next(calls) == 3: return s * np.nan", 2),
        ("if not os.path.exists('once'): open('once', 'w'); os._exit(1)", 2),
        ("if next(calls) in (1, 25): return 'garbage'", 1),
    ],
)
@pytest.mark.one_in(3)
def test_a_bad_reply_to_a_probe_is_not_forgotten(project, fault, code):
    write_subject(fault, more="calls = iter(range(1, 10**9))")
    assert check().code == code


def test_an_endless_line_is_cut_off(tmp_path):
    endless = "[print('1' * 2**20, end='') for _ in iter(int, 1)]"
    with (
        scripted(tmp_path, "", then=endless) as transport,
        pytest.raises(UsageError, match="limit of 256 MiB"),
    ):
        call(transport)


@pytest.mark.parametrize(
    ("hello", "message"),
    [
        ('{"protocol": 2}\n', "version 2, but unsupcheck speaks 1"),
        ('{"functions": {}}\n', "did not begin with a handshake"),
        ('{"protocol": 1, "functions": {"f": {"arguments": "X"}}}\n', "not as a list of names"),
        ('{"protocol": 1, "error": "no licence"}\n', "no licence"),
        ("Welcome!\n", "stray line"),
    ],
)
def test_a_broken_handshake_gets_one_message(tmp_path, hello, message):
    with pytest.raises(UsageError, match=message):
        _ = scripted(tmp_path, "", hello).hello


def test_a_silent_worker_is_told_to_speak_first():
    silent = Source(command=shlex.join([sys.executable, "-c", "input()"]))
    with pytest.raises(UsageError, match="speaks first"):
        _ = connect(silent, start_timeout=0.2).hello


def test_a_dead_worker_is_a_crash(tmp_path):
    with scripted(tmp_path, "", then="raise SystemExit('goodbye')") as transport:
        for _ in range(2):
            reply = call(transport)
            assert (reply.status, reply.message, reply.stderr) == ("crashed", "exited with code 1", "goodbye")


@pytest.mark.parametrize(
    ("message", "status"),
    [("Error: no", "passed"), ("TypeError: no", "failed"), ("IndexError: no", "failed")],
)
def test_a_workers_message_says_whether_it_refuses(project, message, status):
    """The page's worker raises where the index is undefined, which it may refuse."""
    need("node")
    code = re.search(r"```js\n(.*?)```", PAGE, re.S)[1]
    Path("worker.js").write_text(code.replace("String(error)", json.dumps(message)))
    report = unsupcheck.check(command="node worker.js", only="*.valid-outputs", profile="quick")
    assert [law.status for law in report.laws] == [status]
