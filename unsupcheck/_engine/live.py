"""Calling a live subject: how long a call may take, and what its reply amounts to."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from unsupcheck._engine.subject import BoundSubject
from unsupcheck._model.errors import UsageError
from unsupcheck._model.text import suggestion
from unsupcheck._transport import Reply, Transport
from unsupcheck._transport.interface import Work
from unsupcheck.fixtures.case import SMALL, Values
from unsupcheck.properties.evidence import Declined, Misbehaved, Refused, Undecided
from unsupcheck.properties.function import BARE
from unsupcheck.properties.observation import Observation


class TooLarge(Undecided):
    """The subject ran out of time or memory on data where correct code may."""


@dataclass
class Connection:
    """The transport, and what the run has learned about the subject's speed."""

    transport: Transport
    timeout: float
    seconds: float = 0.0  # inside the subject
    slowest: float = 0.0  # of the calls on small data
    hung: set[str] = field(default_factory=set)
    stateless: set[str] = field(default_factory=set)  # variants whose failure a fresh process repeated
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
        fit, connection = self.unanswered(values | changes), self.connection
        small = fit.m <= SMALL
        reply = connection.transport.call(
            self.variant.name,
            fit.arguments,
            seed=(self.case.seed + entropy) % 2**31,
            timeout=self.timeout or (connection.limit(self.variant.key) if small else connection.timeout),
            meanwhile=connection.catch_up,
        )
        connection.seconds += reply.seconds
        if reply.status != "ok":
            raise self._problem(fit, reply)
        if small:
            connection.slowest = max(connection.slowest, reply.seconds)
        self._check_keys(reply.outputs)
        self.seen.update(reply.outputs)
        fit.overwritten = reply.overwritten
        fit.accept(reply.outputs)
        return fit

    def _problem(self, fit: Observation, reply: Reply) -> Exception:
        if reply.status == "declined":
            return Declined(reply.message)
        if reply.status in ("hung", "exhausted") and fit.m > SMALL:
            return TooLarge(reply.message)
        if reply.status == "raised":
            excuse = "integer dtype" if fit.arguments["X"].dtype.kind == "i" else fit.excuse()
            if excuse:
                return Refused(excuse)
        if reply.status == "hung":
            self.connection.hung.add(self.variant.key)
        printed = reply.stderr.strip() and f"The end of its stderr:\n{reply.stderr.strip()}"
        return Misbehaved(reply.status, reply.message, detail=f"{reply.where}\n{printed}".strip("\n"))

    def _check_keys(self, outputs: Values) -> None:
        name, known = self.variant.name, self.function.outputs.keys()
        if outputs and outputs.keys() <= known:
            return
        if self.function.bare:
            raise UsageError(
                f"{name} must return a number or an array, not {'a dict' if outputs else 'None'}"
            )
        if not outputs or BARE in outputs:
            raise UsageError(f"{name} must return a dict with one or more of: {', '.join(known)}")
        key = min(outputs.keys() - known)
        raise UsageError(f"{name} returned an unknown key {key!r}. {suggestion(key, known)}")
