"""Calling a live subject: how long a call may take, and what its reply amounts to."""

import math
import time
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any

from unsupcheck._engine.subject import BoundSubject
from unsupcheck._model.coverage import OUT_OF_TIME
from unsupcheck._model.errors import UsageError
from unsupcheck._model.text import suggestion
from unsupcheck._transport import Reply, Transport
from unsupcheck._transport.interface import Work
from unsupcheck.fixtures.case import SMALL, Values
from unsupcheck.properties.evidence import Declined, Misbehaved, Refused, Undecided, WrongType
from unsupcheck.properties.function import BARE
from unsupcheck.properties.observation import Observation

# These come from a slip in the code, never from a case that has no answer.
_PROGRAMMING_ERRORS = ("IndexError", "NameError", "UnboundLocalError", "TypeError")


class TooLarge(Undecided):
    """The subject ran out of time or memory on data where correct code may."""

    def __init__(self, problem: Misbehaved) -> None:
        super().__init__(str(problem))
        self.problem = problem


class OutOfTime(Undecided):
    """The budget of --max-time is used up."""


@dataclass
class Connection:
    """The transport, and what the run has learned about the subject's speed."""

    transport: Transport
    timeout: float
    seconds: float = 0.0  # inside the subject
    slowest: float = 0.0  # of the calls on small data
    hung: set[str] = field(default_factory=set)
    stateless: set[str] = field(default_factory=set)  # variants whose failure a fresh process repeated
    garbled: dict[str, str] = field(default_factory=dict)  # each variant's first reply that was not valid
    deadline: float = math.inf  # by time.time(), after which no call begins
    end: float = math.inf  # and after which none is waited for
    postponed: deque[Work] = field(default_factory=deque)  # until the subject is busy with the next call

    def limit(self, key: str) -> float:
        """Once a variant has hung, or two others have, waiting as long again would tell nothing new."""
        if key in self.hung or len(self.hung) >= 2:
            return min(self.timeout, max(1.5, 20 * self.slowest))
        return self.timeout

    def catch_up(self) -> None:
        while self.postponed:
            self.postponed.popleft()()


@dataclass(frozen=True)
class LiveSubject(BoundSubject):
    connection: Connection
    timeout: float | None = None  # in place of the connection's
    seen: set[str] = field(default_factory=set)  # output keys, even of replies that were not valid

    def restart(self) -> None:
        self.connection.transport.restart()

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        values = values | changes
        fit = self.unanswered(values)
        try:
            self._answer(fit, entropy)
        except WrongType:  # that is an excuse only if the same numbers go through as float64
            self(self.form.with_points(values, lambda points: points.astype(float)), entropy=entropy)
            raise
        except Misbehaved as problem:
            problem.call = replace(
                self.case, values=self.function.one_call(values), seed=self.case.seed + entropy
            )
            problem.fit = fit
            if problem.kind in ("invalid", "crashed"):
                self.connection.garbled.setdefault(self.variant.key, str(problem))
            raise
        return fit

    def _answer(self, fit: Observation, entropy: int) -> None:
        connection, small = self.connection, fit.m <= SMALL
        timeout = self.timeout or (connection.limit(self.variant.key) if small else connection.timeout)
        if (now := time.time()) >= connection.deadline:
            raise OutOfTime(OUT_OF_TIME)
        reply = connection.transport.call(
            self.variant.name,
            self.form.sent(fit.arguments),
            seed=(self.case.seed + entropy) % 2**31,
            timeout=min(timeout, max(connection.end - now, 0.1)),
            meanwhile=connection.catch_up,
        )
        connection.seconds += reply.seconds
        if reply.status == "hung" and connection.end - now < timeout:
            raise OutOfTime(OUT_OF_TIME)
        if reply.status != "ok":
            raise self._problem(fit, reply)
        if small:
            connection.slowest = max(connection.slowest, reply.seconds)
        if not reply.outputs and self.probed.traits:  # it has answered the probes, so it knows the contract
            raise _no_answer(fit)
        self._check_keys(reply.outputs)
        self.seen.update(reply.outputs)
        fit.overwritten = reply.overwritten
        fit.accept(reply.outputs)

    def _problem(self, fit: Observation, reply: Reply) -> Exception:
        if reply.status == "declined":
            return Declined(reply.message)
        if reply.status == "raised" and (refusal := _refusal(fit, reply.message)):
            refusal.how = f"raised {reply.message.partition(':')[0]}"
            return refusal
        printed = reply.stderr.strip() and f"The end of its stderr:\n{reply.stderr.strip()}"
        problem = Misbehaved(reply.status, reply.message, detail=f"{reply.where}\n{printed}".strip("\n"))
        if reply.status in ("hung", "exhausted") and fit.m > SMALL:
            return TooLarge(problem)
        if reply.status == "hung":
            self.connection.hung.add(self.variant.key)
        return problem

    def _check_keys(self, outputs: Values) -> None:
        name, known = self.variant.name, self.function.outputs.keys()
        if outputs and outputs.keys() <= known:
            return
        inferring = f"If it was not written for unsupcheck, add --as {self.function.name}."
        if self.function.bare:
            raise UsageError(
                f"{name} must return a number or an array, not {'a dict' if outputs else 'None'}"
            )
        if not outputs or BARE in outputs:
            raise UsageError(
                f"{name} must return a dict with one or more of: {', '.join(known)}. {inferring}"
            )
        key = min(outputs.keys() - known)
        raise UsageError(f"{name} returned an unknown key {key!r}. {suggestion(key, known)} {inferring}")


def _no_answer(fit: Observation) -> Exception:
    """None is how some code refuses."""
    if not (excuse := fit.excuse()):
        return Misbehaved("invalid", "it returned None")
    refusal = Refused(excuse)
    refusal.how = "returned None"
    return refusal


def _refusal(fit: Observation, message: str) -> Refused | None:
    exception = message.partition(":")[0]
    # A step that refuses by returning None makes whoever uses its result raise a TypeError.
    if (exception not in _PROGRAMMING_ERRORS or "NoneType" in message) and (excuse := fit.excuse()):
        return Refused(excuse)
    # TypeError is how Python turns down a dtype.
    if fit.arguments["X"].dtype != float and (
        exception == "TypeError" or exception not in _PROGRAMMING_ERRORS
    ):
        return WrongType(f"{fit.arguments['X'].dtype} input")
    return None
