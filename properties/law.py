"""An experiment calls a subject on a case. A law turns what it observed into evidence."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from inspect import cleandoc
from itertools import groupby
from typing import Any, Protocol, TypeVar

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.properties.evidence import Evidence
from unsupcheck.properties.fields import Form

T = TypeVar("T")
Check = Callable[[Any], Evidence | Iterable[Evidence]]


class Subject(Protocol):
    """One variant of one function, as an experiment or a probe sees it."""

    @property
    def traits(self) -> frozenset[str]:
        """Its controls, its outputs, and the traits that hold for it."""

    @property
    def form(self) -> Form:
        """The fields of its function."""

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        """Call it with the values that it names, and return the observation. None leaves a value out.

        The global generators are seeded alike for all calls of a case that share an `entropy`.
        """

    def unanswered(self, values: Values) -> Any:
        """An observation without the call, for an experiment that needs the precision to build one."""


def one_call(subject: Subject, values: Values) -> Any:
    return subject(values)


@dataclass(frozen=True)
class Experiment:
    name: str
    cases: Callable[[Draw], Values]
    perform: Callable[[Subject, Values], Any] = one_call
    grows: bool = False  # it also meets ever larger cases
    planted: bool = False  # its data is built for it, so is neither stressed, shrunk nor the user's
    stressed: float = 0.1  # extreme cases for each of the others
    repeated: bool = False  # one planted case holds all the trials
    fewest_trials: int = 30  # of a repeated case: with fewer, no count of misses would be rare enough
    settings: tuple[Any, ...] = ()  # a repeated experiment may have one case for each of these
    if_approximate: tuple[Any, ...] = ()  # further settings, in place of the exact laws that find such faults
    effort: int = 1  # times the profile's cases
    from_call: Callable[[Values], Values | None] | None = None  # a case of its own, from any call's arguments

    @property
    def long(self) -> bool:
        return self.repeated or self.grows


@dataclass(frozen=True, repr=False)
class Law:
    id: str
    on: Experiment
    check: Check
    needs: str = ""  # all of these fields and traits; "a|b" is either, and "a+b" both
    stands_alone: bool = False  # a report never groups it with others
    on_values: bool = True  # it judges the results, so that its cases count as covered
    audited: bool = (
        False  # it judges a saved result too, though not on the experiment that makes a plain call
    )
    shows: tuple[str, ...] = ()  # outputs that its counterexample always shows
    file: str | None = None  # where a user wrote it

    def __repr__(self) -> str:
        return f"Law({self.id!r})"

    @cached_property
    def function(self) -> str:
        return self.id.partition(".")[0]

    @property
    def name(self) -> str:
        return self.id.partition(".")[2]

    @property
    def statement(self) -> str:
        return sentence(self.check)

    def __call__(self, observed: Any) -> Iterable[Evidence]:
        found = self.check(observed)
        return [found] if isinstance(found, Evidence) else found

    def lacks(self, traits: frozenset[str]) -> list[str]:
        """The needs that a subject with these traits does not meet."""
        return [
            need
            for need in self.needs.split()
            if not any(traits.issuperset(option.split("+")) for option in need.split("|"))
        ]


def law(law_id: str, *, on: Experiment, needs: str = "", audited: bool = False) -> Callable[[Check], Law]:
    """Make a law of a function. Its docstring is the law's statement everywhere."""
    return lambda check: Law(law_id, on, check, needs, audited=audited)


def in_words(needs: Iterable[str], names: Mapping[str, str] | None = None) -> str:
    """A law's needs as a phrase."""
    spelled = names or {}
    named = (" or ".join(spelled.get(o, o.replace("+", " with ")) for o in need.split("|")) for need in needs)
    return "; ".join(named)


def sentence(function: Callable[..., Any]) -> str:
    """A docstring on one line."""
    return " ".join(cleandoc(function.__doc__ or "").split())


def declared_in(kind: type[T], *modules: Any) -> list[T]:
    """The laws or the mistakes that the modules hold, in the order in which they are written."""
    found = (value for module in modules for value in vars(module).values() if isinstance(value, kind))
    return list({id(value): value for value in found}.values())


def by_experiment(laws: Iterable[Law]) -> list[list[Law]]:
    """One function's laws, in groups that can share their cases and calls."""
    return [list(group) for _, group in groupby(laws, lambda law: law.on.name)]
