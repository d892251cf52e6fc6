"""A start and a seed for code that takes neither. Each is given only once trials show that it takes hold.

No trial asks whether a step is right, so faulty code is steered as readily as correct code.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from unsupcheck._adapt.explorer import NARROW, Explorer, alike, arguments, stand_in
from unsupcheck._adapt.reading import Reading, wrapper_text
from unsupcheck.fixtures.case import Values, without
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.names import START

_PARTS = {"kmeans": ("centers",), "gmm": ("weights", "means", "covariances")}  # the outputs that make a start
_MOST_PLACES = 8
_DIGITS = 7
_PROBE = NARROW[0]
_TINY = 1e-6  # a scale at which noise that is added to the start would show
_GENERATORS = {"default_rng", "RandomState", "Random", "SystemRandom", "secrets", "torch"}
_CLOCKS = {"time", "time_ns", "now"}


def _scattered(reading: Reading, scale: float = 1) -> Values:
    """Rows without groups: the loop takes many steps, and each start has an end of its own."""
    X = np.random.default_rng(1).uniform(2, 8, size=(_PROBE.m, _PROBE.d)) * scale
    return arguments(reading, _PROBE) | {"X": X}


def _start_for(reading: Reading, values: Values) -> Values:
    start = {START: stand_in(reading.function.form[START], values)}
    return reading.function.conform(values | start | dict(reading.fixed))[START]


@dataclass(frozen=True)
class _Wrapper:
    """The reading as the function that will be checked."""

    explorer: Explorer
    reading: Reading

    def evaluated(self, around: str, outputs: dict[str, str], values: Values, seed: int = 0) -> Values:
        """`around` is an expression with `{}` for the call."""
        function, name = self.reading.function, self.reading.name
        given = [key for key in values if key in function.arguments or key in self.reading.controls]
        call = f"{name}({', '.join(f'{key}={key}' for key in given)})"
        lines = (
            wrapper_text([self.reading], "from unsupcheck import starts"),
            f"got = {around.format(call)}",
        )
        trial = Reading(function, self.reading.target, before=lines, outputs=outputs)
        return self.explorer.outputs(trial, values, seed)

    def __call__(self, values: Values, entropy: int = 0, **changes: object) -> Values:
        """The fitted parameters, or else the labels. There are none if the call goes wrong."""
        names = _PARTS[self.reading.function.name] if self.shows_its_state else ("labels",)
        return self.evaluated("{}", {name: f'got["{name}"]' for name in names}, values | changes, entropy)

    @property
    def shows_its_state(self) -> bool:
        return self.reading.outputs.keys() >= {*_PARTS[self.reading.function.name]}

    @property
    def can_go_on(self) -> bool:
        """Whether the result of one step can be had, to start the next from."""
        return self.shows_its_state and "max_iter" in self.reading.controls


def _taking(reading: Reading, control: str, *lines: str) -> Reading:
    """The wrapper serves it itself, so a parameter of that name that was of no use stays at its default."""
    calls = tuple(replace(call, controls=without(dict(call.controls), control)) for call in reading.calls)
    before = (f"if {control} is not None:", *(f"    {line}" for line in lines), *reading.before)
    return replace(reading, calls=calls, before=before).taking(control)


# The trials of one place


def _is_all_that_counts(fit: _Wrapper, values: Values) -> bool:
    """Neither the generators nor the order of the rows matter, as they would if its own start played a part.

    The first and the last row stay, since code that leaves one out is faulty and should be steered.
    """
    order = np.r_[0, _PROBE.m - 2 : 0 : -1, _PROBE.m - 1]
    values = values | {START: _start_for(fit.reading, values), "max_iter": 1}
    other = fit(values, entropy=1, X=values["X"][order])
    other |= {"labels": other["labels"][order]} if len(other.get("labels", ())) == _PROBE.m else {}
    return alike(fit(values), other, _DIGITS)


def _goes_on_from_it(fit: _Wrapper, values: Values) -> bool:
    """A step from the result of a step is the second step.

    So the place holds the loop's whole state, in the data's units, and the cap counts the steps from there.
    """
    first, second = (fit(values, max_iter=steps) for steps in (1, 2))
    if not first or alike(first, second, _DIGITS):
        return False
    return alike(second, fit(values, max_iter=1, init=first.get("centers", first)), _DIGITS)


def _nearest(X: Array, found: Values) -> Labels:
    if "centers" in found:
        return kmeans.assign(X, found["centers"]) if np.isfinite(found["centers"]).all() else np.zeros(0, int)
    return found["labels"] - found["labels"].min()


def _leads_the_whole_loop(fit: _Wrapper, values: Values) -> bool:
    """Far groups are numbered as their centers were, and elsewhere the loop runs from the start to rest."""
    groups = np.arange(_PROBE.m) % _PROBE.k
    far = values["X"] + 40 * np.array([[3, 2], [4, 2], [3, 5]])[groups]
    for turn in (0, 1):
        found = fit(values, X=far, init=np.roll(far[: _PROBE.k], turn, axis=0))
        if not found or not np.array_equal(_nearest(far, found), (groups + turn) % _PROBE.k):
            return False
    X, end = values["X"], fit(values)
    if not end or np.array_equal(_nearest(X, end), kmeans.assign(X, values[START])):
        return False
    return "centers" not in end or alike(end, fit(values, init=end["centers"]), digits=2)


def _takes_hold(fit: _Wrapper) -> bool:
    values = _scattered(fit.reading)
    values[START] = _start_for(fit.reading, values)
    if fit.can_go_on:
        return _goes_on_from_it(fit, values) and _is_all_that_counts(fit, values)
    tiny = _scattered(fit.reading, _TINY)
    return _leads_the_whole_loop(fit, values) and all(_is_all_that_counts(fit, one) for one in (values, tiny))


def _steerings(fit: _Wrapper) -> Iterator[Reading]:
    """The reading with its start replaced, at each place that might hold it."""
    values = _scattered(fit.reading)
    values |= {"max_iter": 3, "n_init": 1, START: _start_for(fit.reading, values)}
    found = fit.evaluated(f"starts.places(lambda: {{}}, {START})", {"places": "got"}, values)
    for place in json.loads(found["places"].tobytes())[:_MOST_PLACES] if found else ():
        words = ", ".join(f"{name}={json.dumps(text, ensure_ascii=False)}" for name, text in place.items())
        steering = f"return starts.steered({fit.reading.name}, locals(), {words})"
        function, before, *holders = place.values()
        names = ", ".join(holder.partition(" = ")[0] for holder in holders)
        note = f"A law that needs a start writes it into {names}, before `{before}` in {function}."
        yield _taking(fit.reading, START, "from unsupcheck import starts", steering).noting(note)


def _with_a_start(fit: _Wrapper) -> Reading:
    reading = fit.reading
    if START in reading.controls or "covariance_type" in reading.controls.keys() - reading.fixed.keys():
        return reading
    if not (fit.can_go_on or reading.function.name == "kmeans"):
        return reading
    return next((one for one in _steerings(fit) if _takes_hold(_Wrapper(fit.explorer, one))), reading)


def _with_a_seed(fit: _Wrapper) -> Reading:
    """Code that never promised to repeat itself must not be blamed for a generator that we cannot seed."""
    if "seed" in fit.reading.controls:
        return fit.reading
    seeding = ("import random", "np.random.seed(seed), random.seed(seed)")
    seeded = _Wrapper(fit.explorer, _taking(fit.reading, "seed", *seeding))
    values = _scattered(fit.reading) | {"k": 4, "max_iter": 1}
    first, *again = (seeded(values, entropy, seed=1) for entropy in range(4))
    draws = not alike(first, seeded(values, seed=2))
    survey = fit.explorer.survey()
    words = survey.words.union(*(callee.words for callee in survey.callees))
    if not all(alike(first, one) for one in again) or words & (_GENERATORS if draws else _CLOCKS):
        return fit.reading
    return seeded.reading.noting("A seed goes to the global generators.")


def with_start_and_seed(explorer: Explorer, reading: Reading) -> Reading:
    another_algorithm = reading.conventions.keys() & {"approximate", "algorithm"}
    if reading.function.name not in _PARTS or another_algorithm or reading.target.estimator:
        return reading
    for widen in (_with_a_seed, _with_a_start):
        reading = widen(_Wrapper(explorer, reading))
    return reading
