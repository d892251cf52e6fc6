"""Calls that go out together still answer, fail and are timed one by one."""

import sys

import numpy as np
import pytest

from unsupcheck._messages import join
from unsupcheck._run.engine import Engine
from unsupcheck._run.search import Search
from unsupcheck._settings import Options, Source
from unsupcheck._subject import connect, process
from unsupcheck._subject.protocol import Call

SUBJECT = """
import os, sys, time
calls = 0

def f(word):
    global calls
    calls += 1
    print("at", word, file=sys.stderr, flush=True)
    if word == "crash":
        os._exit(3)
    if word == "raise":
        raise ValueError(word)
    time.sleep({"hang": 600, "slow": 0.4}.get(word, 0))
    return {"calls": calls, "pid": os.getpid()}
"""

# Its own generator and its memory make each result depend on all the calls before it.
STATEFUL = """
import numpy as np
rng = np.random.default_rng(0)

def kmeans(X, k, init=None, max_iter=100):
    if rng.random() < 0.1:
        raise NotImplementedError
    centers = X[rng.choice(len(X), k, replace=False)] if init is None else init
    return {"labels": np.abs(X[:, None] - centers).sum(axis=2).argmin(axis=1), "centers": centers}
"""

ONE_AT_A_TIME = """
import json, sys
print(json.dumps({"protocol": 1, "functions": {"f": {"arguments": ["word"]}}}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    reply = {"id": request["id"], "status": "ok", "outputs": len(request["arguments"]["word"])}
    print(json.dumps(reply), flush=True)
"""


@pytest.fixture
def worker(tmp_path):
    (tmp_path / "subject.py").write_text(SUBJECT)
    with connect(Source(str(tmp_path / "subject.py"))) as transport:
        while transport.batch_size < 8:
            call(transport, "warm")
        yield transport


def call(worker, word, timeout=20):
    return worker.call("f", {"word": word}, seed=0, timeout=timeout)


def expect(worker, *words):
    worker.expect([Call("f", {"word": word}, 0) for word in words], timeout=20)


def test_each_expected_call_is_made_once_and_in_order(worker):
    words = list(map(str, range(100)))
    expect(worker, *words)
    assert (np.diff([call(worker, word).outputs["calls"] for word in words]) == 1).all()


@pytest.mark.parametrize(("word", "status"), [("crash", "crashed"), ("hang", "hung"), ("raise", "raised")])
def test_a_failure_stays_with_its_own_call(worker, word, status):
    expect(worker, "before", word, "after")
    before, failed, after = call(worker, "before"), call(worker, word, timeout=1), call(worker, "after")
    assert (before.status, failed.status, after.status) == ("ok", status, "ok")
    assert failed.stderr == f"at {word}"
    assert (before.outputs["pid"] == after.outputs["pid"]) == (status == "raised")


def test_each_call_has_its_own_time_limit(worker):
    expect(worker, *["slow"] * 5)
    assert {call(worker, "slow", timeout=1.5).status for _ in range(5)} == {"ok"}
    assert worker.batch_size == 1


def test_an_unwanted_call_that_hangs_harms_no_other(worker):
    expect(worker, "unwanted", "hang")
    assert call(worker, "other").outputs["calls"] == 1


def test_a_worker_that_offers_no_batches_gets_plain_requests(tmp_path):
    (tmp_path / "worker.py").write_text(ONE_AT_A_TIME)
    with connect(Source(command=join([sys.executable, str(tmp_path / "worker.py")]))) as worker:
        words = ["a" * length for length in range(20)]
        expect(worker, *words)
        assert [call(worker, word).outputs["values"] for word in words] == list(range(20))


def test_the_size_of_the_batches_changes_no_verdict(tmp_path, monkeypatch):
    (tmp_path / "subject.py").write_text(STATEFUL)
    options, found = Options(profile="quick"), []
    for most in (1, 32):
        monkeypatch.setattr(process, "_BATCH_CALLS", most)
        engine = Engine(Source(str(tmp_path / "subject.py")), options)
        with engine.connection.transport:
            subject = engine.subject(engine.variants()[0])
            (verdict,) = Search(options)(subject, [engine.laws["kmeans.nearest-center"]])
        found.append((verdict.decided, verdict.broken, verdict.declined, verdict.failure.case.X.tolist()))
    assert found[0] == found[1]
