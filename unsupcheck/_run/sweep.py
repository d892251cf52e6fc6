"""The other values of a subject's options, each judged by the same laws as the default."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, islice
from typing import Any

from unsupcheck._run.cases import Cases
from unsupcheck._run.judge import examine, reexamine, same_kind
from unsupcheck._run.subject import LiveSubject, Variant, probe, with_options
from unsupcheck._run.verdict import Coverage, Failure, Verdict, option_label
from unsupcheck._settings import Options
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.fixtures.strategies import stream_of_choices
from unsupcheck.properties.fields import Choice, Switch
from unsupcheck.properties.law import Law
from unsupcheck.properties.options import (
    Kind,
    applies_under,
    kind_of,
    must_hold_on_easy_data,
    reaches_outside,
    survives_any_model,
)

MOST_VALUES = 60  # of all its options together
_BUDGET = 2.0  # for all the variants together, as a multiple of the cases of the default
_FEWEST_CASES = 6
_EASY_CASES = 20
_SLIPS = ("NameError", "UnboundLocalError")  # no option means to cause these

CHANGES_THE_MODEL = "it gives other results on easy data, so it seems to change the model"


def offered(variant: Variant) -> dict[str, list[Any]]:
    """Its options with their values, the default first. The contract's own choices are variants anyway."""
    inputs = variant.function.form.inputs
    return {
        name: values
        for name, values in variant.signature.options.items()
        if name not in inputs
        or (not isinstance(inputs[name], Choice | Switch) and all(isinstance(v, str) for v in values[1:]))
    }


def singles(variant: Variant) -> list[Values]:
    """Each value with the other options at their defaults."""
    values = ((name, value) for name, values in offered(variant).items() for value in values[1:])
    return [{name: value} for name, value in values if not reaches_outside(name, value)][:MOST_VALUES]


def pairs(variant: Variant, sound: Sequence[Values]) -> list[Values]:
    """Few combinations that together hold each two of these values.

    One value that changes the model would spare a whole combination most laws, so those go together.
    """
    rows: dict[bool, list[Values]] = {False: [], True: []}
    for both in (one | other for one, other in combinations(sound, 2) if one.keys() != other.keys()):
        alike = rows[_is_another_model(variant, both)]
        fitting = (row for row in alike if all(row.get(name, v) == v for name, v in both.items()))
        if (row := next(fitting, None)) is None:
            alike.append(row := {})
        row |= both
    return [*rows[False], *rows[True]][:MOST_VALUES]


def _is_another_model(variant: Variant, swept: Values) -> bool:
    return any(kind_of(variant.function, *option) is Kind.MODEL for option in swept.items())


def from_label(variant: Variant, label: str) -> Values | None:
    """The options of the swept variant that has this label."""
    known = {option_label(n, v): (n, v) for n, values in offered(variant).items() for v in values[1:]}
    words = [word for word in label.split("__") if "=" in word]
    swept = dict(known[word] for word in words if word in known and not reaches_outside(*known[word]))
    return swept if len(swept) == len(words) and replace(variant, swept=swept).label == label else None


def laws_under(variant: Variant, laws: Iterable[Law]) -> list[Law]:
    return [
        law
        for law in laws
        if all(applies_under(variant.function, law, *option) for option in variant.swept.items())
    ]


def with_budget(options: Options, variant: Variant, count: int) -> Options:
    """For one of `count` variants."""
    goal = options.goal(slow=variant.function.slow)
    return replace(options, cases=min(goal, max(_FEWEST_CASES, round(goal * _BUDGET / count))))


# In the job that found a failure: whether it is one, and which options it needs


def _easy_cases(subject: LiveSubject, law: Law, options: Options) -> Iterator[Case]:
    cases = Cases(subject.probed, law.on, options)
    if law.on is subject.function.single:
        yield from (subject.probed.fitted(law.on, Case(values)) for values in subject.function.samples())
    blobs = stream_of_choices(options.seed)
    made = (cases.made_from(c._replace(recipe=c.recipe._replace(family="blobs"))) for c in blobs)
    plain = (case for case in islice(made, 5 * _EASY_CASES) if not case.classified().edge)
    yield from islice(plain, _EASY_CASES)


def _changes_the_model(subject: LiveSubject, law: Law, failure: Failure, options: Options) -> bool:
    function, swept = subject.function, subject.variant.swept.items()
    if failure.message.startswith(_SLIPS) or (survives_any_model(law) and law is not function.valid_outputs):
        return False
    if all(must_hold_on_easy_data(function, law, *option) for option in swept):
        return False
    return law.on.planted or any(
        (found := examine(subject, law, case).failure) and not found.fragile
        for case in _easy_cases(subject, law, options)
    )


def _fewest_options(subject: LiveSubject, law: Law, failure: Failure) -> Variant:
    variant = subject.variant
    for name in subject.variant.swept:
        swept = {other: value for other, value in variant.swept.items() if other != name}
        fewer = with_options(variant, swept, subject.connection.transport.hello)
        without = LiveSubject(probe(subject.connection, fewer), subject.connection)
        again = None if law.lacks(without.traits) else reexamine(without, law, failure.case).failure
        variant = fewer if again and same_kind(failure, again) and not again.fragile else variant
    return variant


def settled(subject: LiveSubject, law: Law, verdict: Verdict, options: Options) -> Verdict:
    """Another model has other edge cases, and extreme data is left to the default options."""
    failure = verdict.failure
    verdict = replace(verdict, options=subject.variant.swept, further=[], coverage=Coverage())
    if not failure or verdict.status == "known":
        return verdict
    if failure.fragile or (verdict.edge and _is_another_model(subject.variant, verdict.options)):
        return replace(verdict, status="undecided", failure=None)
    if _changes_the_model(subject, law, failure, options):
        reason = f"on easy data {failure.message.splitlines()[0]}" if failure.message else CHANGES_THE_MODEL
        return replace(verdict, status="undecided", failure=None, reason=reason, another_model=True)
    fewest = _fewest_options(subject, law, failure)
    verdict.explain(declare=None)  # that would hold for the default options too
    return replace(verdict, variant=fewest.label, options=fewest.swept)


# In the run: what the verdicts of a swept variant come to


@dataclass
class Swept:
    """What became of one variant's options."""

    values: dict[str, list[Any]]
    tried: list[Values] = field(default_factory=list)
    gaps: dict[str, str] = field(default_factory=dict)  # the reason, by the option and its value

    def to_json(self) -> dict[str, dict[str, list[Any]]]:
        return {
            name: {
                "tried": [usual, *(value for value in others if {name: value} in self.tried)],
                "left": [value for value in others if {name: value} not in self.tried],
            }
            for name, (usual, *others) in self.values.items()
        }

    def take(self, variant: Variant, verdicts: list[Verdict]) -> list[Verdict]:
        """Those to report. Laws that held or did not apply are not listed again for each option."""
        excused = next((verdict for verdict in verdicts if verdict.another_model), None)
        if excused:
            surviving = {law.id for law in variant.function.laws if survives_any_model(law)}
            verdicts = [verdict for verdict in verdicts if verdict.id in surviving and not verdict.edge]
        decided = any(verdict.status in ("passed", "failed", "known") for verdict in verdicts)
        if decided and not excused:
            self.tried += [variant.swept] * (len(variant.swept) == 1)
        elif excused or (verdicts and len(variant.swept) == 1):  # two options may well exclude each other
            label = " with ".join(option_label(*option) for option in variant.swept.items())
            self.gaps[label] = (excused or verdicts[0]).reason
        return [verdict for verdict in verdicts if verdict.failure or verdict.fixed]
