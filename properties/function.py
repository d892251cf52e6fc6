"""The declaration of a function: all that the run, the reports and the manual know of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Case, Values, near_origin
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.extremes import Size, Stress
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.auditing import Auditing
from unsupcheck.properties.conventions import APPROXIMATE, DTYPE, TRAITS, Convention, Facts, Trait
from unsupcheck.properties.evidence import Evidence
from unsupcheck.properties.fields import INPUT_FORMS, Clusters, Field, Form, Numbers, Points
from unsupcheck.properties.fit import HALF, Observation
from unsupcheck.properties.law import Experiment, Law, Need, Subject
from unsupcheck.properties.mistake import Condition, Mistake, Step
from unsupcheck.properties.names import Names

# What a function declares for `compare`: its outputs in one form, without what is free in them.


def as_returned(fit: Observation) -> Values:
    """With labels from 0. Random draws are left out."""
    return {
        name: fit.outputs[name]
        if isinstance(field, Clusters)
        else field.shaped(name, fit.returned[name], fit.lengths)
        for name, field in fit.fields.items()
        if name in fit.outputs and not (isinstance(field, Points) and field.answers)
    }


def along_a_slant(columns: Array) -> Array:
    """A number for each column, on which no two tie by symmetry."""
    return np.cos(np.arange(1, len(columns) + 1) ** 1.5) @ columns


def fixed_signs(columns: Array) -> Array:
    return np.where(along_a_slant(columns) < 0, -1, 1)


def in_a_fixed_order(fit: Observation) -> Values:
    """The clusters by where they lie, or else by their first row."""
    outputs, fields = as_returned(fit), fit.fields
    places = [value for name, value in outputs.items() if isinstance(fields[name], Points)]
    rows = [
        v if v.ndim == 1 else v.argmax(axis=1)
        for n, v in outputs.items()
        if fields[n].axes == ["m", "k"] or (fields[n].by_row and isinstance(fields[n], Clusters))
    ]
    if places:
        order = along_a_slant(places[0].T).argsort(kind="stable")
    else:
        order = np.array(list(dict.fromkeys([*(rows[0] if rows else ()), *range(fit.k)])))
    return {
        name: order.argsort()[value]
        if isinstance(fields[name], Clusters)
        else fields[name].keeping(value, "k", order)
        for name, value in outputs.items()
    }


@dataclass(frozen=True)
class Comparing:
    outputs: Callable[..., Values] = as_returned  # of an observation. Raises Undecided where all is free
    # For a function with a random start: stacked datasets on which to compare each observation's `loss`.
    trials: Callable[[Draw], Values] | None = None


ONE_COLUMN = Convention("one_column", (True,), "It takes only data with one column.", detected=False)
BARE = "values"  # the output of a function that returns no dict
Probe = Callable[[Subject, list[Any]], Values]  # from the observed samples to conventions


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    arguments: Mapping[str, Field]
    outputs: Mapping[str, Numbers]
    observation: type[Observation]
    samples: Callable[[], list[Values]]  # ordinary calls, to learn the outputs and the dtype
    laws: Sequence[Law]  # the first is on the experiment that makes one plain call
    controls: Mapping[str, Field] = field(default_factory=dict)
    quantities: Mapping[str, Numbers] = field(default_factory=dict)  # what laws compare besides outputs
    conventions: Sequence[Convention] = ()  # besides dtype and approximate
    refusals: str = ""  # for the manual: where `Observation.excuse` lets it raise
    probes: Sequence[Probe] = ()  # each sees what the earlier ones found
    traits: Sequence[Trait] = ()  # besides those that any function has
    mistakes: Sequence[Mistake] = ()  # where two explain a failure, the earlier is named
    conditions: Sequence[Condition] = ()
    steps: Sequence[Step] = ()  # where two fit, the earlier is named
    comparing: Comparing = field(default_factory=Comparing)
    names: Names = field(default_factory=Names)
    auditing: Auditing = field(default_factory=Auditing)
    conform: Callable[[Values], Values] = lambda values: values  # makes a case fit its variant
    suiting: Callable[[Values, Values], Values] = lambda values, conventions: values  # and its conventions
    sent: Callable[[Values, Values], Values] = lambda values, conventions: values  # as the subject gets them
    most_k: Callable[[int, int], int] = lambda m, d: m
    resized: Callable[[Size], Size] = lambda size: size  # makes a large case fit the function
    quadratic: bool = False  # its time grows with the square of the rows
    past_squares: bool = False  # where squares overflow it has an answer, and plain code shows if it has none
    slow: bool = False  # the profile asks for fewer cases
    part_of: str = ""  # of a step: the name of the whole function, such as "kmeans"

    def __post_init__(self) -> None:
        """Laws that share an experiment stand together, and the statistical ones last."""
        names = [law.on.name for law in self.laws]
        ordered = sorted(self.laws, key=lambda law: (law.on.planted, names.index(law.on.name)))
        object.__setattr__(self, "laws", ordered)
        known = {*self.form.inputs, *self.outputs, *self.all_traits}
        for law in self.laws:
            unknown = {name for need in law.needs for way in need.ways for name in way} - known
            assert not unknown, f"{law.id} needs {unknown}, which {self.name} does not declare"
        named = {name for step in self.steps for name in f"{step.failing} {step.holding}".split()}
        named |= {timing.law for timing in self.auditing.timings}
        unknown = named - {law.name for law in self.laws}
        assert not unknown, f"the steps or timings of {self.name} name {unknown}, which are not its laws"

    @cached_property
    def form(self) -> Form:
        return Form({**self.arguments, **self.controls})

    @property
    def single(self) -> Experiment:
        """One plain call, whose laws also judge a saved result."""
        return self.laws[0].on

    @property
    def valid_outputs(self) -> Law:
        """The law that a crash, a hang or a NaN breaks."""
        return self.laws[0]

    @property
    def bare(self) -> bool:
        return BARE in self.outputs

    @cached_property
    def all_conventions(self) -> dict[str, Convention]:
        return {convention.name: convention for convention in (DTYPE, APPROXIMATE, *self.conventions)}

    @cached_property
    def all_traits(self) -> dict[str, Trait]:
        return {trait.name: trait for trait in (*TRAITS, *self.traits)}

    def traits_of(self, facts: Facts) -> set[str]:
        return {name for name, trait in self.all_traits.items() if trait.holds(facts)}

    def why_it_does_not_apply(self, law: Law, traits: frozenset[str]) -> str:
        """Empty if the law would apply to a subject of this kind that offered more."""
        known = self.all_traits
        for name in (need.in_words() for need in law.lacks(traits)):
            if name in known and known[name].reason:
                return known["exact" if name == "textbook" and "exact" not in traits else name].reason
        return ""

    def what_it_needs(self, lacking: list[Need]) -> str:
        wanted = {name: trait.wanted for name, trait in self.all_traits.items() if trait.wanted}
        return f"needs {'; '.join(need.in_words(wanted) for need in lacking)}"

    def field_of(self, evidence: Evidence) -> Numbers:
        """The kind of value that the evidence compares."""
        name = evidence.quantity
        return self.quantities.get(name) or self.outputs.get(name.replace("-", "_"), Numbers())

    def by_row(self, evidence: Evidence, m: int) -> bool:
        """Whether the evidence has one entry for each of the data's m rows."""
        return self.field_of(evidence).by_row and np.shape(evidence.ratios)[:1] == (m,)

    def case(
        self,
        experiment: Experiment,
        draw: Draw,
        *,
        stress: Stress | None = None,
        table: Array | None = None,
        trials: int = 0,
        setting: Any = None,
    ) -> Case:
        """One case of the experiment, on the user's table if there is one."""
        draw.stress, draw.trials = stress, max(trials, experiment.fewest_trials)
        draw.setting = draw.pick(experiment.settings) if experiment.settings and not setting else setting
        draw.table = None if experiment.planted else table
        values = experiment.cases(draw)
        if draw.size and draw.size.new_rows and experiment is self.single and "X_new" in self.controls:
            values["X_new"] = draw.new_rows(values["X"])  # here they are not left to chance
        if stress:
            values = self.form.in_single_precision(values) if stress.float32 else values
            values = values | {"doublings": stress.doublings} if stress.doublings else values
        elif not experiment.planted:
            values = _in_some_form(self.form, values, draw)
        tier = (
            "extreme"
            if stress
            else "degenerate"
            if draw.degenerate and not experiment.planted
            else "ordinary"
        )
        raw = not stress if draw.table is None else near_origin(draw.table)
        return Case(values, tier, raw, draw.recipe.seed % 10_000)

    def call(self, values: Values, named: frozenset[str], facts: Facts) -> Values:
        """The arguments that a subject names, with a stand-in for each that it cannot do without."""
        values = self._narrowed(values, facts)
        arguments = {name: value for name, value in values.items() if name in named and value is not None}
        arguments |= facts.chosen
        for name in facts.required - arguments.keys():
            default = self.form[name].default
            arguments[name] = default(arguments) if default else values[name]
        for name, setting in self.form.settings.items():
            if name in facts.never_zero and arguments.get(name) == 0:
                arguments[name] = setting.in_place_of_zero
        if "init" in arguments and "n_init" in facts.required:
            arguments["n_init"] = 1
        if "X_new" in arguments and arguments["X"].dtype == np.float32:
            arguments["X_new"] = arguments["X_new"].astype(np.float32)
        if "doublings" in values:
            arguments["doublings"] = values["doublings"]
        arguments["X"] = np.asarray(arguments["X"], order=values.get("order", "C"))
        return self.suiting(self.conform(arguments), facts.conventions)

    def _narrowed(self, values: Values, facts: Facts) -> Values:
        """The mark says that one column is then no edge case."""
        if ONE_COLUMN.name not in facts.conventions:
            return values
        return self.form.keeping(values, "d", np.arange(1)) | {ONE_COLUMN.name: True}

    def one_call(self, values: Values) -> Values:
        """What one plain call needs of an experiment's values."""
        known = {*self.form.inputs, *INPUT_FORMS}
        return {name: value for name, value in values.items() if name in known and value is not None}

    def fitted_to(self, experiment: Experiment, case: Case, named: frozenset[str], facts: Facts) -> Case:
        """The case as one subject meets it: without the controls that it would never see."""
        unnamed = self.controls.keys() - named - {"seed"}  # experiments count their seeds from it
        values = {name: value for name, value in case.values.items() if name not in unnamed}
        rounds = not case.raw and facts.conventions.get("dtype") == "float32" and case.X.dtype == np.float64
        if rounds and np.abs(case.X).max() <= float(np.finfo(np.float32).max):  # a case holds no infinity
            values["X"] = case.X.astype(np.float32).astype(float)  # what it cannot see is not its fault
        values = self.suiting(self._narrowed(values, facts), facts.conventions)
        if facts.conventions.get("dtype") in HALF:
            values = self.form.in_few_bits(values)
        if experiment is self.single:
            return case.having(values | self.call(values, named, facts))
        return case.having(self.conform(values | facts.chosen))

    def observe(
        self, arguments: Values, conventions: Values, controls: frozenset[str], *, raw: bool
    ) -> Observation:
        """The observation of a call, still without its outputs."""
        return self.observation(self.outputs, arguments, conventions, controls, raw=raw)

    def like(self, name: str, **changes: Any) -> "Function":
        """Another function that starts from this one's declaration, laws included."""
        laws = [replace(law, id=f"{name}.{law.name}") for law in changes.pop("laws", self.laws)]
        return replace(self, name=name, laws=laws, **changes)


def _in_some_form(form: Form, values: Values, draw: Draw) -> Values:
    """Now and then column-major, integer, float32, or after a call on other data of the same shape."""
    X, percent = values["X"], draw.between(1, 100)
    if draw.size and draw.size.float32:
        return form.in_single_precision(values)
    if percent > 90:
        return values | {"order": "F"}
    if percent > 84 and not draw.large:
        return values | {"earlier_X": draw.rng.permuted(X, axis=0) + X.std(axis=0)}
    if draw.given_k or draw.table is not None:
        return values
    if percent > 68 and (not (X % 1).any() or X.std(axis=0).min() > 8):
        return values | {"X": X.round().astype(np.int64)}
    return form.in_single_precision(values) if 60 < percent <= 68 and not draw.large else values
