"""Ways in which correct code differs, and the traits that decide which laws apply to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.law import Need


@dataclass(frozen=True)
class Convention:
    name: str
    values: tuple[Any, ...]  # none stands for any number from 0
    meaning: str
    detected: bool = True  # by a probe. The others are more often bugs, so they must be declared
    suggested: tuple[Any, ...] = ()  # values that no probe assumes, and that may explain a failure
    signs: Mapping[Any, str] = field(default_factory=dict)  # the hint for each of them, if not the meaning
    several: bool = False  # it is a list of the values
    rescales: bool = False  # it changes the data that the oracle works on


def declared(name: str, value: Any, meaning: str, *others: Any) -> Convention:
    """A convention that holds only where the subject says so."""
    return Convention(name, (*others, value), meaning, detected=False, suggested=(value,))


DTYPE = Convention(
    "dtype",
    ("float64", "float32", "float16", "bfloat16"),
    "The narrowest that some output has, or that all its values fit.",
)
APPROXIMATE = Convention(
    "approximate",
    (True, False),
    "Held only to valid, consistent outputs and to recovery on easy data.",
    detected=False,
)
ALGORITHM = Convention(
    "algorithm",
    ("other",),
    "Not Lloyd's or EM's step, as with Hartigan-Wong. The laws on single steps are skipped.",
    detected=False,
)
LABEL_BASE = Convention("label_base", (0, 1), "The first label.")
ASSIGNMENTS_AT = Convention(
    "assignments_at",
    ("final", "previous"),
    "Whether the outputs for each row belong to the returned parameters, or to those of one step earlier.",
)
OBJECTIVE_AT = Convention("objective_at", ("final", "previous"), "The same for the reported objective.")
OBJECTIVE = Convention(
    "objective", ("sum", "mean"), "Whether the objective is a sum or a mean over the rows."
)
N_ITER_EXTRA = Convention("n_iter_extra", (0, 1), "How much n_iter exceeds max_iter when the cap is reached.")
DDOF = Convention(
    "ddof",
    (0, 1, None),
    "Variances divide by m - ddof. None, for no divisor at all, is never assumed.",
    rescales=True,
)


class Facts(NamedTuple):
    """What is known of a subject before any law runs."""

    conventions: Values
    required: frozenset[str]  # the controls that it has no default for
    chosen: Values  # the argument that makes it a variant
    never_zero: frozenset[str] = frozenset()  # the controls for which it rejects 0


@dataclass(eq=False)
class Trait(Need):
    """What a law may need besides controls and outputs."""

    name: str
    meaning: str
    holds: Callable[[Facts], bool]
    wanted: str = ""  # what a subject without it could add
    reason: str = ""  # or else, why the law does not apply to it
    waiver: tuple[str, Values] | None = None  # what a method without it is called, and what to declare

    def __post_init__(self) -> None:
        super().__init__((self.name,))


def is_exact(conventions: Mapping[str, Any]) -> bool:
    bisecting = conventions.get("algorithm") == "bisecting"
    return not (conventions.get("approximate") or conventions.get("solver") or bisecting)


def _exact(facts: Facts) -> bool:
    return is_exact(facts.conventions)


def _euclidean(facts: Facts) -> bool:
    return (
        facts.chosen.get("metric", "euclidean") == "euclidean"
        and facts.conventions.get("distance") != "cosine"
    )


EXACT = Trait(
    "exact",
    "Not declared `approximate`.",
    _exact,
    reason="the method is approximate",
    waiver=("approximate", {"approximate": True}),
)
TEXTBOOK = Trait(
    "textbook",
    'Exact, and not declared `algorithm: "other"`.',
    lambda facts: _exact(facts) and facts.conventions.get("algorithm") != "other",
    reason="the method is another algorithm than the textbook one",
    waiver=("another algorithm", {"algorithm": "other"}),
)
EUCLIDEAN = Trait(
    "euclidean",
    "No other metric is chosen or declared.",
    _euclidean,
    reason="its distance is not Euclidean",
)
OWN_START = Trait(
    "own-start",
    "It can run without `init`.",
    lambda facts: "init" not in facts.required,
    wanted="a default for init",
)
REPEATABLE = Trait(
    "repeatable",
    "A probe got the same result twice from the same seed.",
    lambda facts: False,  # until that probe has run
    wanted="the same result from the same seed",
)
SAVED = Trait(
    "saved",
    "It is a saved result, in an audit.",
    lambda facts: False,  # an audit adds it
    wanted="an audit",
)
TRAITS = (SAVED, EXACT, TEXTBOOK, EUCLIDEAN, OWN_START, REPEATABLE)
