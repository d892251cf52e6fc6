"""What a run did not reach: values of options, public methods, and lines of the subject's code."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from unsupcheck import _messages
from unsupcheck._run.cases import Cases
from unsupcheck._run.judge import observe
from unsupcheck._run.subject import Connection, LiveSubject, Probed
from unsupcheck._run.sweep import Swept
from unsupcheck._run.verdict import option_label
from unsupcheck._settings import START_TIMEOUT, Options
from unsupcheck.fixtures.case import SMALL, Case
from unsupcheck.properties.evidence import Misbehaved
from unsupcheck.properties.law import Experiment, by_experiment

_CASES, _CASES_OF_AN_OPTION, _CASES_OF_OTHER_EXPERIMENTS = 30, 6, 2
_MOST_SIZES = 12
_MOST_NAMED = 4  # of each kind, in the one line of the text report


def _cases(probed: Probed, options: Options) -> Iterator[tuple[Experiment, Case]]:
    """Of the experiments that the run has met. An option gets only a few plain calls."""
    variant, single = probed.variant, probed.variant.function.single
    chosen = (variant.unswept or variant).laws(variant.function.laws, options.only)
    for laws in by_experiment(law for law in chosen if not law.lacks(probed.traits)):
        on, cases = laws[0].on, Cases(probed, laws[0].on, options)
        if on is single:
            count, fixed = (_CASES_OF_AN_OPTION, []) if variant.swept else (_CASES, cases.fixed())
            yield from ((on, case) for case in (*islice(cases.generated(), count), *fixed))
        elif not (on.repeated or variant.swept):
            count = len(on.settings) or _CASES_OF_OTHER_EXPERIMENTS
            yield from ((on, case) for case in islice(cases.generated(), count))


def _watch(subject: LiveSubject, cases: Iterable[tuple[Experiment, Case]], seconds: float) -> Any:
    """What the worker saw. A hang or a crash loses it, since a new worker takes over."""
    transport, end = subject.connection.transport, time.time() + seconds
    transport.call("_start_watching", {}, seed=0, timeout=START_TIMEOUT)
    for experiment, case in cases:
        observed = observe(subject, experiment, case) if len(case.X) <= SMALL else None
        died = isinstance(observed, Misbehaved) and observed.kind in ("hung", "crashed", "exhausted")
        if died or time.time() > end:
            break
    reply = transport.call("_stop_watching", {}, seed=0, timeout=START_TIMEOUT)
    return json.loads(reply.outputs["values"].tobytes()) if reply.status == "ok" else {}


def with_constants(connection: Connection, probed: Probed) -> Probed:
    """With the lines of its code and the sizes in them, which one plain call leads to."""
    if not connection.transport.hello.python or probed.fatal or probed.declined:
        return probed
    function = probed.variant.function
    seen = _watch(LiveSubject(probed, connection), [(function.single, Case(function.samples()[0]))], 0)
    return replace(probed, constants=tuple(seen.get("sizes", ())[:_MOST_SIZES]), lines=seen.get("lines", {}))


def watched(connection: Connection, probed: Probed, options: Options) -> Probed:
    """With the lines that some small cases run. The laws have met those cases, so this gives no verdict."""
    # Tracing is slow, so what this connection learns of hangs must not count.
    own = Connection(connection.transport, 2 * options.patience, deadline=connection.end)
    seen = _watch(LiveSubject(probed, own), _cases(probed, options), 4 * options.patience)
    return replace(probed, lines=seen.get("lines", {}), ran=seen.get("ran", {}))


def lines_not_run(every: Iterable[Probed]) -> dict[str, list[int]]:
    """By file: those that no variant ran."""
    lines, ran = set[tuple[str, int]](), set[tuple[str, int]]()
    for probed in every:
        lines |= {(file, line) for file, own in probed.lines.items() for line in own}
        ran |= {(file, line) for file, own in probed.ran.items() for line in own}
    found: dict[str, list[int]] = {}
    for file, line in sorted(lines - ran):
        found.setdefault(_messages.short_path(file), []).append(line)
    return found


def _some(words: Sequence[str]) -> str:
    more = f" and {len(words) - _MOST_NAMED} more" * (len(words) > _MOST_NAMED)
    return ", ".join(words[:_MOST_NAMED]) + more


def spans(lines: Sequence[int]) -> list[str]:
    """As in 3, 7-9."""
    starts = [line for line in lines if line - 1 not in lines]
    ends = [line for line in lines if line + 1 not in lines]
    return [f"{start}-{end}" if end > start else str(start) for start, end in zip(starts, ends)]


@dataclass
class Reach:
    options: Swept = field(default_factory=lambda: Swept({}))
    unread: Sequence[str] = ()  # public methods
    lines: dict[str, list[int]] = field(default_factory=dict)  # that did not run, by file

    def to_json(self) -> dict[str, Any]:
        return {"options": self.options.to_json(), "unread": list(self.unread), "lines_not_run": self.lines}

    @property
    def left(self) -> list[str]:
        return [option_label(name, v) for name, own in self.options.to_json().items() for v in own["left"]]

    @property
    def tried(self) -> list[str]:
        return [option_label(*option) for one in self.options.tried for option in one.items()]

    def sentence(self) -> str:
        count, (file, lines) = sum(map(len, self.lines.values())), next(iter(self.lines.items()), ("", []))
        few = len(self.lines) == 1 and len(spans(lines)) <= _MOST_NAMED
        where = f"line{'s' * (count > 1)} {_some(spans(lines))} of {file}" if few else f"{count} lines"
        parts = [
            f"the option{'s' * (len(self.left) > 1)} {_some(self.left)}" * bool(self.left),
            f"the method{'s' * (len(self.unread) > 1)} {_some(self.unread)}" * bool(self.unread),
            where * bool(count),
        ]
        return "; ".join(filter(None, parts))
