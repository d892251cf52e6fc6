"""An experiment calls a subject on a case. A law turns what it observed into evidence."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from inspect import cleandoc, signature
from itertools import groupby
from typing import Any, Protocol, TypeVar, cast

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.properties.evidence import Evidence, Undecided
from unsupcheck.properties.fields import Form

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Check = Callable[..., Evidence | Iterable[Evidence]]
Premise = Callable[..., Any]  # its docstring says what is assumed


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

    def expect(self, calls: Iterable[tuple[Values, int]]) -> None:
        """Announce the values and the entropy of the next calls, so that it can work ahead.

        Each must still be made. While earlier ones are still expected, `calls` is not read.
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
    drawn: tuple[Any, ...] = ()  # further settings, of which a longer profile takes more
    effort: int = 1  # times the profile's cases
    from_call: Callable[[Values], Values | None] | None = None  # a case of its own, from any call's arguments

    @property
    def long(self) -> bool:
        return self.repeated or self.grows


class Need:
    """A field or a trait that a subject must have. `a | b` is either one, and `a & b` both."""

    def __init__(self, *ways: tuple[str, ...]) -> None:
        self.ways = ways  # all the names of any one way meet it

    def __or__(self, other: "Need") -> "Need":
        return Need(*self.ways, *other.ways)

    def __and__(self, other: "Need") -> "Need":
        return Need(*(mine + theirs for mine in self.ways for theirs in other.ways))

    def met_by(self, traits: frozenset[str]) -> bool:
        return any(map(traits.issuperset, self.ways))

    def in_words(self, spelled: Mapping[str, str] | None = None) -> str:
        phrases = (" with ".join(way) for way in self.ways)
        return " or ".join((spelled or {}).get(phrase, phrase) for phrase in phrases)


class _Fields:
    """`has.centers` is the need for that field. A function checks the names when it is declared."""

    def __getattr__(self, name: str) -> Need:
        return Need((name,))


has = _Fields()


@dataclass(frozen=True, repr=False, eq=False)
class Law:
    id: str
    on: Experiment
    check: Check
    needs: Sequence[Need] = ()
    stands_alone: bool = False  # a report never groups it with others
    on_values: bool = True  # it judges the results, so that its cases count as covered
    minor: bool = False  # that it holds says little of the main outputs
    audited: bool = False  # it also judges a saved result, though its experiment is not the plain call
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

    @property
    def premises(self) -> list[str]:
        return list(map(_assumed, getattr(self.check, "premises", ())))

    @property
    def needed(self) -> list[str]:
        """The fields and traits that it cannot do without."""
        return [name for need in self.needs if len(need.ways) == 1 for name in need.ways[0]]

    @cached_property
    def _spreads(self) -> bool:
        return len(signature(self.check).parameters) > 1

    def __call__(self, observed: Any) -> Iterable[Evidence]:
        """A law on several calls takes each as a parameter of its own."""
        found = (
            self.check(*observed) if self._spreads and isinstance(observed, tuple) else self.check(observed)
        )
        return [found] if isinstance(found, Evidence) else found

    def lacks(self, traits: frozenset[str]) -> list[Need]:
        return [need for need in self.needs if not need.met_by(traits)]


def law(law_id: str, *, on: Experiment, needs: Sequence[Need] = (), **options: Any) -> Callable[[Check], Law]:
    """Make a law of a function. Its docstring is the law's statement everywhere."""
    return lambda check: Law(law_id, on, check, needs, **options)


def assuming(*premises: Premise) -> Callable[[F], F]:
    """A case on which a premise does not hold is undecided, and the report can say which it was.

    A premise takes the law's parameters, or as many of the first as it names.
    """
    counts = [len(signature(premise).parameters) for premise in premises]

    def declare(check: F) -> F:
        @wraps(check)
        def checked(*observed: Any) -> Any:
            for premise, count in zip(premises, counts):
                if not premise(*observed[:count]):
                    raise Undecided(f"it assumes that {_assumed(premise)}")
            return check(*observed)

        vars(checked)["premises"] = premises
        return cast(F, checked)

    return declare


def _assumed(premise: Premise) -> str:
    """The first sentence of its docstring, as a clause. The rest gives the reason."""
    first = sentence(premise).partition(". ")[0].removesuffix(".")
    return first[0].lower() + first[1:] if first[1].islower() or first[:2] == "A " else first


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
