"""Where a fault lies, when no known mistake fits: on which inputs, and with which other laws."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from unsupcheck._engine.judging import judge, observe
from unsupcheck._engine.live import LiveSubject
from unsupcheck._model.coverage import Shape
from unsupcheck._model.verdict import Failure
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import by_experiment
from unsupcheck.properties.observation import Observation

_EXAMPLES = 4
_BY_CHANCE = 1e-3


class Features(NamedTuple):
    shape: Shape
    names: tuple[str, ...]  # of the case's values


def _phrases(function: Function, features: Features) -> list[tuple[str, str]]:
    """What a case has, each under its topic. Within a topic the narrowest comes first."""
    rows, columns, k, dtype = features.shape
    return [
        *(("d", f"{n} or more columns") for n in (4, 3, 2) if columns >= n),
        *[("d", "one column")] * (columns == 1),
        *(("k", f"k of {n} or more") for n in (5, 4, 3, 2) if k >= n),
        *[("k", "k = 1")] * (k == 1),
        *[("m", "no more rows than columns")] * (rows <= columns),
        *[("dtype", f"{dtype} input")] * (dtype != "float64"),
        *((name, name) for name in features.names if name in function.controls),
    ]


def shared_inputs(function: Function, failures: list[Failure], held: list[Features]) -> str:
    """What all the failing cases have, and too few of the others for that to be chance."""
    cases = (failure.case for failure in failures)
    failing = [
        Features(Shape(*function.form.shape(c.values), c.X.dtype.name), tuple(c.values)) for c in cases
    ]
    among_failing, among_held = (
        Counter(p for one in some for p in _phrases(function, one)) for some in (failing, held)
    )
    found: dict[str, str] = {}
    for (topic, phrase), count in among_failing.items():
        usual = (among_held[topic, phrase] + count) / (len(held) + len(failing))
        if count == len(failing) and usual**count < _BY_CHANCE:
            found.setdefault(topic, phrase)
    return " and ".join(found.values())


def _calls(observed: Any) -> Iterator[Observation]:
    if isinstance(observed, Observation):
        yield observed
    elif isinstance(observed, list | tuple):
        for part in observed:
            yield from _calls(part)


def _broken_by(subject: LiveSubject, failure: Failure) -> Iterator[str]:
    for fit in list(_calls(failure.observed))[:2]:
        for laws in by_experiment(subject.function.laws):
            on, laws = laws[0].on, [law for law in laws if not law.lacks(subject.traits)]
            values = (
                fit.arguments
                if on is subject.function.single
                else on.from_call and on.from_call(fit.arguments)
            )
            if laws and values:
                case = failure.case.having(values)
                observed = fit if on is subject.function.single else observe(subject, on, case)
                outcomes = ((law, judge(law, case, observed).failure) for law in laws)
                yield from (law.id for law, broken in outcomes if broken and broken.evidence)


def laws_on_the_same_calls(subject: LiveSubject, failures: list[Failure]) -> list[str]:
    """The laws on a single call that the calls of most of these failing cases break too."""
    examples = failures[:_EXAMPLES]
    counts = Counter(law_id for failure in examples for law_id in set(_broken_by(subject, failure)))
    return sorted(law_id for law_id, count in counts.items() if 2 * count >= len(examples))
