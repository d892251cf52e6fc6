"""The values that one call worked out, and the first of them that departs from the oracle's.

A statement is cleared if it gave a right value, or if a right value was worked out from what it gave. The
suspects are the other statements that led to the wrong output.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._run.edits import Variables
from unsupcheck._run.listing import Listing, Site
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.intermediates import Intermediates

_CLOSE = 1e-4  # relative. It allows for float32, and for a small ridge or guard
_FEW = 4  # numbers, fewer of which could be that close by chance
_MOST_FOLLOWED = 12  # of the numbers of one value, back to the statements that led to them
_CLOSER = 5  # times: how much better its root or logarithm must fit, for a value to be shown in that form


@dataclass(eq=False)
class Event:
    """One run of one statement."""

    site: Site
    frame: int
    sources: set["Event"] = field(repr=False)  # those that gave the values which it read
    values: list[Array] = field(default_factory=list)  # several for a tuple or a dict


def _events(listing: Listing, entries: list[Any]) -> Iterator[Event]:
    """As they ended, from the worker's notes of each beginning and each end."""
    writers, running = dict[tuple[int, str], Event](), dict[int, Event]()

    def key(frame: int, name: str) -> tuple[int, str]:
        return -1 if name.startswith("self.") else frame, name

    for index, (number, detail) in enumerate(entries):
        if isinstance(detail, int):
            site, caller = listing.sites[number], next(reversed(running.values()), None)
            read = {writers.get(key(detail, name)) for name in site.reads}
            given = caller.sources if caller and None in read else set()  # what nothing wrote is a parameter
            running[index] = Event(site, detail, {*filter(None, read), *given})
        elif number in running:
            while next(reversed(running)) != number:  # an exception ended these
                running.popitem()
            event = running.pop(number)
            event.values = [] if isinstance(event.site.node, ast.For) else list(map(np.array, detail))
            writers |= {key(event.frame, name): event for name in event.site.writes}
            if running and isinstance(event.site.node, ast.Return):
                next(reversed(running.values())).sources.add(event)
            yield event


def _sites_behind(events: Iterable[Event]) -> set[Site]:
    found, waiting = set[Event](), list(events)
    while waiting:
        if (event := waiting.pop()) not in found:
            found.add(event)
            waiting += event.sources
    return {event.site for event in found}


def _flat(arrays: Iterable[Any]) -> Array:
    return np.concatenate([[], *map(np.ravel, arrays)])


def _forms(value: Any) -> list[Array]:
    """Those in which code may hold it. Signs are not compared."""
    value = np.abs(np.asarray(value, float))
    return [value, value**2, value**0.5, value / 2, 1 / value, value**-0.5, np.log(value), np.log(value) / 2]


@dataclass(eq=False)
class Series:
    """What one statement gave each time that it ran. One that gives a tuple has a series for each item."""

    site: Site
    item: int
    events: list[Event] = field(default_factory=list)
    values: list[Array] = field(default_factory=list)
    computes: bool = False  # it gave new fractions. Other statements count, copy, select or set a constant

    @cached_property
    def _sorted(self) -> tuple[Array, Any]:
        """Its numbers without their signs, and the first event that gave each."""
        numbers, first = np.unique(np.abs(_flat(self.values)), return_index=True)
        return numbers, np.repeat(np.arange(len(self.values)), [value.size for value in self.values])[first]

    def holding(self, least: Array, most: Array) -> list[Event]:
        """The first events that gave a number in each of these ranges. None, unless each has one."""
        numbers, owners = self._sorted
        low, high = numbers.searchsorted(least), numbers.searchsorted(most, "right")
        some = slice(None, None, 1 + len(low) // _MOST_FOLLOWED)
        if (low == high).any():
            return []
        return [self.events[owners[a:b].min()] for a, b in zip(low[some], high[some])]

    def begins_with(self, value: Array) -> bool:
        """Whether nearly all its first numbers are among these."""
        numbers, first = np.unique(np.abs(value[np.isfinite(value)])), np.abs(self.values[0] * 1.0)
        low, high = (
            numbers.searchsorted(first * (1 - _CLOSE)),
            numbers.searchsorted(first * (1 + _CLOSE), "right"),
        )
        return bool(np.mean((low < high) | (first == 0)) > 0.9)

    def in_place_of(self, value: Any) -> Array | None:
        """Its first numbers, if it gave as many as this value has, whole or in pieces."""
        size, first, numbers = np.size(value), self.values[0], _flat(self.values)
        if size == first.size:
            return first
        # Any number of single numbers could be cut to size.
        fits = size % first.size == 0 and len(numbers) >= size and (first.size > 1 or not len(numbers) % size)
        return numbers[:size].reshape(-1, *first.shape) if fits else None

    def could_be(self, value: Any) -> bool:
        given = self.in_place_of(value)
        return given is not None and np.ptp(given * 1.0) > 0

    def picking(self, value: Array) -> list[Event]:
        """The first events, if they gave these numbers in this order. Labels may count from 1."""
        if (given := self.in_place_of(value)) is None:
            return []
        for order in (value, value.T, value + 1):
            if np.allclose(np.abs(given).ravel(), np.abs(order).ravel(), _CLOSE, _CLOSE / 50):
                return self.events[: value.size // self.values[0].size]
        return []


Holders = dict[Series, list[Event]]


class Departure(NamedTuple):
    site: Site
    item: int = 0  # of the tuple that it gives
    stands_for: int | None = None  # the place in `Intermediates.expected` of a value of its size
    sure: bool = True  # it has such a size, or is the first suspect and gave the wrong output


class Trace:
    def __init__(self, listing: Listing, notes: dict[str, Any], given: Iterable[Array]) -> None:
        """`given` are the arrays among the call's arguments."""
        self._scopes = {listing.sites[int(number)]: own for number, own in notes.get("scopes", {}).items()}
        self.variables: dict[Site, Variables] = {site: own["variables"] for site, own in self._scopes.items()}
        self.events = list(_events(listing, notes.get("entries", [])))
        self.seen = [value for event in self.events for value in event.values]
        series, known = dict[tuple[Site, int], Series](), set(np.abs(_flat(given)).tolist())
        for event in self.events:
            for place, value in enumerate(event.values):
                one = series.setdefault((event.site, place), Series(event.site, place))
                one.events.append(event)
                one.values.append(value)
                new = {number for number in np.abs(value * 1.0).ravel().tolist() if number % 1 > 0} - known
                one.computes |= bool(new and event.sources)
                known |= new
        self.series, self._numbers = list(series.values()), np.unique(np.abs(_flat(self.seen)))

    def values_of(self, site: Site) -> list[Array]:
        return [value for event in self.events if event.site is site for value in event.values]

    def _holding(self, value: Array, close: float = _CLOSE) -> Holders:
        """The series that gave all these numbers, in whatever order and pieces."""
        wanted = np.unique(np.abs(value[np.isfinite(value) & (value != 0)]))
        if len(wanted) < _FEW and not (wanted % 1).any():
            return {}
        slack = (close if len(wanted) >= _FEW else close / 20) * (wanted + wanted[-1] / 50)
        least, most = wanted - slack, wanted + slack
        if (self._numbers.searchsorted(least) == self._numbers.searchsorted(most, "right")).any():
            return {}  # as with most, so this spares asking each series
        return {series: events for series in self.series if (events := series.holding(least, most))}

    def _right(self, value: Any) -> Holders:
        found = defaultdict[Series, list[Event]](list)
        for series, events in (pair for form in _forms(value) for pair in self._holding(form).items()):
            found[series] += events
        return {series: found[series] for series in self.series if series in found}

    def _picking(self, value: Array) -> Holders:
        return {series: events for series in self.series if (events := series.picking(value))}

    def _holders(self, known: Intermediates) -> list[Holders]:
        """Of each of the expected values."""
        return [*map(self._right, known.main), *map(self._picking, known.picked)]

    def _before(self, start: Any) -> list[Site]:
        """The statements that ran before any variable held the start. They only chose one, if anything."""
        holds = [np.isclose(scope["sums"], np.sum(start), 1e-6, 0).any() for scope in self._scopes.values()]
        return list(self._scopes)[: holds.index(True)] if any(holds) else []

    def first_undefined(self) -> list[Departure]:
        """Where the last NaN came from. Code may make others, and mask them."""
        holding = [e for e in self.events if any(np.isnan(value).any() for value in e.values)]
        behind = _sites_behind(holding[-1:])
        made = (e for e in holding if e.site in behind and "nan" not in ast.unparse(e.site.node))
        return [Departure(event.site) for event in made][:1]

    def count_right(self, known: Intermediates | None) -> int:
        return sum(map(bool, self._holders(known))) if known else 0

    def suspects(self, known: Intermediates, got: Any) -> list[Departure]:
        """In the order in which they ran. `got` is the wrong output."""
        holders = self._holders(known)
        missing = {place: value for place, value in enumerate(known.expected) if not holders[place]}
        right = {series for found in holders for series in found}
        # Code that lags a step behind gives these values too, but not at its first run.
        others = (form for value in known.others for form in _forms(value))
        right |= {s for form in others for s in self._holding(form) if s.computes and s.begins_with(form)}
        # A later copy, or one right item of a tuple, says nothing of what else led to it.
        firsts = (pair for found in holders for pair in enumerate(found.items()))
        events = (e for place, (series, own) in firsts if series.computes or not place for e in own)
        cleared = _sites_behind(event for event in events if len(event.values) == 1)
        cleared.update(self._before(known.start) if known.start is not None else ())
        wrong = self._holding(np.asarray(got, float), 1e-12)
        leading = _sites_behind(event for series in wrong.keys() - right for event in wrong[series])
        suspects = dict[Site, Departure]()
        for series in self.series:
            if series in right or series.site in cleared or (leading and series.site not in leading):
                continue
            kind = series.values[0].dtype.kind
            fitting = [
                place
                for place, value in missing.items()
                if (series.computes if place < len(known.main) else value.dtype.kind == kind)
                and series.could_be(value)
            ]
            if fitting or series.computes:
                sure = bool(fitting) or (series in wrong and not suspects)
                departure = Departure(series.site, series.item, next(iter(fitting), None), sure)
                suspects.setdefault(series.site, departure)
        return list(suspects.values())

    def sides(self, departure: Departure, known: Intermediates | None) -> tuple[Array | None, Array | None]:
        """What was expected there, in the form and the layout that come closest, and what it gave."""
        series = next((one for one in self.series if (one.site, one.item) == departure[:2]), None)
        if not (series and known) or departure.stands_for is None:
            return None, series.values[0] if series else None
        value = np.asarray(known.expected[departure.stands_for])
        if (actual := series.in_place_of(value)) is None:
            return None, series.values[0]
        forms = (value, value**0.5, np.log(value)) if departure.stands_for < len(known.main) else (value,)
        each = [laid.reshape(actual.shape) for form in forms for laid in (form, form.T)]
        errors = [np.abs(one - actual).sum() * (1 if n < 2 else _CLOSER) for n, one in enumerate(each)]
        return each[np.nan_to_num(errors, nan=np.inf).argmin()], actual
