"""A subject as the engine holds it: one variant, what the probes found, and the case at hand."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from unsupcheck._engine.variants import Variant
from unsupcheck._model.verdict import Failure
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.conventions import Facts
from unsupcheck.properties.form import Form
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Experiment
from unsupcheck.properties.observation import Observation


@dataclass(frozen=True)
class Probed:
    """What is known of a variant before the laws run. Plain data, so that it can go to another process."""

    variant: Variant
    conventions: Values
    traits: frozenset[str]
    declined: bool = False  # every sample
    fatal: Failure | None = None  # it hung or died on the first, so nothing more is tried
    notes: tuple[str, ...] = ()  # on controls that were withdrawn
    why_declined: str = ""  # in the subject's own words
    garbled: str = ""  # what was wrong with a reply to a probe

    @cached_property
    def facts(self) -> Facts:
        return self.variant.facts(self.conventions)

    def fitted(self, experiment: Experiment, case: Case) -> Case:
        return self.variant.function.fitted_to(experiment, case, self.variant.signature.arguments, self.facts)


@dataclass(frozen=True)
class BoundSubject(ABC):
    """What experiments and probes call. It is live in `live.py`, and recorded in an audit."""

    probed: Probed
    case: Case = field(default_factory=lambda: Case({}), kw_only=True)  # for its error budget and its seed

    @property
    def variant(self) -> Variant:
        return self.probed.variant

    @property
    def function(self) -> Function:
        return self.probed.variant.function

    @property
    def form(self) -> Form:
        return self.function.form

    @property
    def traits(self) -> frozenset[str]:
        return self.probed.traits

    def on(self, case: Case) -> Self:
        return replace(self, case=case)

    def unanswered(self, values: Values) -> Observation:
        named = self.variant.signature.arguments
        arguments = self.function.call(values, named, self.probed.facts)
        return self.function.observe(arguments, self.probed.conventions, named, raw=self.case.raw)

    @abstractmethod
    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any: ...
