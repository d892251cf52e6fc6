"""The vocabulary of this layer: a function of the contract, an experiment on it, and a law."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import cleandoc
from typing import Any, Protocol, TypeVar

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.properties.evidence import Findings
from unsupcheck.properties.run import Run

Check = TypeVar("Check", bound=Callable[[Any], Findings])


class Subject(Protocol):
    """One variant of one function, as an experiment or a probe sees it."""

    @property
    def traits(self) -> frozenset[str]:
        """Its controls and outputs, and the flags in `FLAGS` that hold for it."""

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        """Call it with the values that it names, and return the `Run`. A change to None leaves one out.

        The global generators are seeded alike for all calls of a case that share an `entropy`.
        """

    def unanswered(self, values: Values) -> Run:
        """A run without the call, for an experiment that needs the precision to build its arguments."""


# What a law may need besides controls and outputs, and what to tell a subject that lacks it.
FLAGS = {
    "exact": "the subject is declared approximate",
    "textbook": "the subject declares another algorithm",
    "own-start": "a default for init",
    "repeatable": "the same result from the same seed",
    "full": "full covariances",
    "white": "its sources are not whitened, as those of maximum likelihood need not be",
}


@dataclass(frozen=True)
class Function:
    name: str
    run: type[Run]
    arguments: tuple[str, ...]
    controls: tuple[str, ...]
    samples: Callable[[], list[Values]]  # ordinary calls, to learn the outputs and the dtype
    probes: tuple[Callable[[Subject, list[Any]], Values], ...] = ()  # each sees what the last ones found
    conventions: tuple[str, ...] = ()  # those that may be pinned or declared, besides dtype and approximate
    defaults: Mapping[str, Callable[[Values], Any]] = field(default_factory=dict)  # for required controls
    conform: Callable[[Values], Values] = lambda arguments: arguments  # the last touch before a call
    most_k: Callable[[int, int], int] = lambda m, d: m
    kinds: tuple[str, tuple[str, ...]] | None = None  # the argument whose every value is a variant
    quadratic: bool = False
    slow: bool = False  # the profile asks for fewer cases


@dataclass(frozen=True)
class Experiment:
    name: str
    cases: Callable[[Draw], Values]
    perform: Callable[[Subject, Values], Any] = lambda subject, values: subject(values)
    climbs: bool = False  # it also runs on the size ladder
    planted: bool = False  # its data is built for it, so is neither stressed, shrunk nor the user's
    stressed: float = 0.1  # extreme cases for each of the others
    repeated: bool = False  # one planted case holds all the trials
    fewest_trials: int = 30  # of a repeated case: with fewer, no count of misses would be rare enough
    effort: int = 1  # times the profile's cases


@dataclass(frozen=True)
class Law:
    function: str
    name: str
    on: Experiment
    needs: str  # all of these words; "a|b" is either, and "a+b" both
    check: Callable[[Any], Findings]

    @property
    def id(self) -> str:
        return f"{self.function}.{self.name}"

    @property
    def statement(self) -> str:
        return " ".join(cleandoc(self.check.__doc__ or "").split())

    def lacks(self, traits: frozenset[str]) -> list[str]:
        """The needs that a subject with these traits does not meet."""
        return [
            need
            for need in self.needs.split()
            if not any(traits.issuperset(option.split("+")) for option in need.split("|"))
        ]


LAWS: dict[str, Law] = {}


def law(ids: str, *, on: Experiment, needs: str = "") -> Callable[[Check], Check]:
    """Register a law under one or more ids. Its docstring is its statement everywhere."""

    def register(check: Check) -> Check:
        for law_id in ids.split():
            function, name = law_id.split(".")
            LAWS[law_id] = Law(function, name, on, needs, check)
        return check

    return register
