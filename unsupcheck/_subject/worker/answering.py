"""A Python subject's answer to one request, the same in a worker and in the checker's own process."""

from __future__ import annotations

import linecache
from functools import partial
from typing import Any, Callable

import numpy as np

from .calling import invoke, seed_generators
from .options import with_members
from .rewriting import Rewriter
from .sequences import Sequence, answer_of
from .watching import Watch, tracing
from .wire import as_bytes

REWRITING = "_rewriting"  # an argument of ours: the functions to rewrite for this call alone


class Answering:
    """A request names one of the subject's functions, or one of the methods here that start with `_`."""

    def __init__(self, subject: Any, around: Callable[[Any], Any] = lambda function: function) -> None:
        self.subject, self.around = subject, around
        self.watch: Watch | None = None
        self.model: Any = None  # that of the last sequence
        self.rewriter = Rewriter()

    def __call__(
        self, name: str, arguments: dict[str, Any], seed: int, propagate: tuple[type[BaseException], ...] = ()
    ) -> dict[str, Any]:
        if name.startswith("_"):
            return invoke(getattr(self, name), arguments, seed, propagate)
        function = getattr(self.subject, name)
        arguments, sequence = with_members(function, arguments), None
        rewriting = arguments.get(REWRITING)
        if "calls" in arguments:
            sequence = Sequence(function, arguments["calls"], partial(seed_generators, seed))
        arguments = {key: value for key, value in arguments.items() if key not in ("calls", REWRITING)}
        called = self._watched(self.around(sequence or function))
        if rewriting:
            called = self.rewriter.rewritten(**rewriting)(called)
        reply = invoke(called, arguments, seed, propagate)
        if sequence:
            self.model = sequence.model
            reply.update(script=sequence.script, readers=sequence.readers)
        return reply

    def _watched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def watched(**arguments: Any) -> Any:
            assert self.watch
            with tracing(self.watch.trace):
                return function(**arguments)

        return watched if self.watch else function

    def _start_watching(self) -> None:
        self.watch = Watch()

    def _stop_watching(self) -> np.ndarray:
        watch, self.watch = self.watch or Watch(), None  # a crash has lost the first
        return as_bytes(watch.seen())

    def _source(self, file: str) -> np.ndarray:
        linecache.checkcache(file)
        return as_bytes([line.rstrip("\r\n") for line in linecache.getlines(file)])

    def _notes(self) -> np.ndarray:
        return as_bytes({"entries": self.rewriter.notes.entries, "scopes": self.rewriter.notes.scopes})

    def _ask(self, name: str, arguments: dict[str, Any] | None = None) -> Any:
        return answer_of(self.model, name, arguments)
