"""Calling one variant: which arguments it gets, how long it may take, and what its reply amounts to."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unsupcheck._errors import UsageError
from unsupcheck._runner.variants import Variant
from unsupcheck._text import suggestion
from unsupcheck._transport import Reply, Transport
from unsupcheck.fixtures.case import SMALL, Case, Values
from unsupcheck.properties.run import Declined, Misbehaved, Refused, Run, Undecided


class TooLarge(Undecided):
    """The subject ran out of time or memory on data where correct code may."""


@dataclass
class Line:
    """The transport, and what the run has learned about the subject's speed."""

    transport: Transport
    timeout: float
    seconds: float = 0.0  # inside the subject
    slowest: float = 0.0  # of the calls on small data
    hung: set[str] = field(default_factory=set)
    stateless: set[str] = field(default_factory=set)  # variants whose failure a fresh process repeated

    def limit(self, variant: Variant) -> float:
        """Once a variant has hung, or two others have, waiting as long again would tell nothing new."""
        if variant.key in self.hung or len(self.hung) >= 2:
            return min(self.timeout, max(1.5, 20 * self.slowest))
        return self.timeout


@dataclass(frozen=True)
class Caller:
    """A variant bound to its conventions and to one case's budget and seed: a `properties.law.Subject`."""

    line: Line
    variant: Variant
    conventions: dict[str, Any]
    traits: frozenset[str]
    case: Case = field(default_factory=lambda: Case({}))
    timeout: float | None = None
    seen: set[str] = field(default_factory=set)  # output keys, even of replies that were not valid

    def on(self, case: Case) -> "Caller":
        return replace(self, case=case)

    def completed(self, values: Values) -> Values:
        """The arguments that the subject names, with a stand-in for each that it cannot do without."""
        function, signature = self.variant.function, self.variant.signature
        arguments = {name: v for name, v in values.items() if name in signature.arguments and v is not None}
        arguments |= self.variant.fixed_arguments
        for name in signature.required - arguments.keys():
            arguments[name] = function.defaults[name](arguments)
        if "init" in arguments and "n_init" in signature.required:
            arguments["n_init"] = 1
        if "X_new" in arguments and arguments["X"].dtype == np.float32:
            arguments["X_new"] = arguments["X_new"].astype(np.float32)
        return function.conform(arguments)

    def unanswered(self, values: Values) -> Run:
        controls = self.variant.signature.arguments
        return self.variant.function.run(
            self.completed(values), self.conventions, controls, raw=self.case.raw
        )

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        run = self.unanswered(values | changes)
        arguments = run.arguments | {"X": np.asarray(run.arguments["X"], order=values.get("order", "C"))}
        limit = self.timeout or (self.line.limit(self.variant) if run.m <= SMALL else self.line.timeout)
        seed = (self.case.seed + entropy) % 2**31
        reply = self.line.transport.call(self.variant.name, arguments, seed=seed, timeout=limit)
        self.line.seconds += reply.seconds
        if reply.status != "ok":
            raise self._problem(run, reply)
        if run.m <= SMALL:
            self.line.slowest = max(self.line.slowest, reply.seconds)
        self._check_keys(reply.outputs)
        self.seen.update(reply.outputs)
        run.overwritten = reply.overwritten
        run.accept({name: v for name, v in reply.outputs.items() if _asked_for(name, run)})
        return run

    def _problem(self, run: Run, reply: Reply) -> Exception:
        if reply.status == "declined":
            return Declined(reply.message)
        if reply.status in ("hung", "exhausted") and run.m > SMALL:
            return TooLarge(reply.message)
        if reply.status == "raised":
            excuse = "integer dtype" if run.arguments["X"].dtype.kind == "i" else run.excuse()
            if excuse:
                return Refused(excuse)
        if reply.status == "hung":
            self.line.hung.add(self.variant.key)
        printed = reply.stderr.strip() and f"The end of its stderr:\n{reply.stderr.strip()}"
        return Misbehaved(reply.status, reply.message, detail=f"{reply.where}\n{printed}".strip("\n"))

    def _check_keys(self, outputs: Values) -> None:
        name, known = self.variant.name, self.variant.function.run.shapes.keys()
        if outputs and outputs.keys() <= known:
            return
        if "values" in known:
            raise UsageError(
                f"{name} must return a number or an array, not {'a dict' if outputs else 'None'}"
            )
        if not outputs or "values" in outputs:
            raise UsageError(f"{name} must return a dict with one or more of: {', '.join(known)}")
        key = min(outputs.keys() - known)
        raise UsageError(f"{name} returned an unknown key {key!r}. {suggestion(key, known)}")


def _asked_for(output: str, run: Run) -> bool:
    """Some outputs answer an argument, and mean nothing without it."""
    needed = {"predicted": "X_new", "transformed": "X_new", "labels": "k"}.get(output)
    return needed is None or needed in run.arguments
