"""A saved result as a subject. It answers the one call that it is the result of."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from unsupcheck._audit.digits import beyond_rounding, written
from unsupcheck._audit.record import Record
from unsupcheck._engine.subject import BoundSubject, Probed
from unsupcheck._engine.variants import Variant
from unsupcheck._transport import Signature
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.auditing import Timing
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import UNDECIDABLE, Misbehaved, Undecided
from unsupcheck.properties.observation import Observation
from unsupcheck.properties.probing import all_labels, half_precision, single_precision

_TELLING = 12  # different fractions


@dataclass(frozen=True)
class RecordedSubject(BoundSubject):
    record: Record
    answer: Observation | Exception  # the exception says why the outputs cannot be judged

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        if values is not self.record.arguments or changes:
            raise Undecided("the job is over")
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


def recorded_subject(record: Record, declared: Values) -> RecordedSubject:
    """With its conventions read off the one result that there is. What is declared is never inferred."""
    signature = Signature(frozenset(record.arguments), frozenset())
    variant = Variant(record.function.name, record.choice, signature, declared, record.option)
    conventions = _first_conventions(record) | declared
    answer: Observation | Exception
    try:
        outputs_alone = Probed(variant, conventions, frozenset(record.outputs))
        answer = _probe(RecordedSubject(outputs_alone, record, Undecided()), conventions)
    except (Misbehaved, *UNDECIDABLE) as problem:
        answer = problem
    return RecordedSubject(
        Probed(variant, conventions, variant.traits(conventions, record.outputs)), record, answer
    )


def _first_conventions(record: Record) -> Values:
    """Those that are needed to read the outputs at all."""
    fractions = {name: value for name, value in record.outputs.items() if value.size > 1 or value % 1}
    single = (
        record.X.dtype == np.float32
        or single_precision(record.function.outputs, [fractions])
        or any(found.from_float32 for found in written(record).values())
    )
    found: Values = {"dtype": "float32" if single else "float64"}
    # A few short numbers, or whole ones, fit any precision.
    telling = {
        name: value[:1000]
        for name, value in fractions.items()
        if value.ndim and (value.dtype == np.float16 or len(np.unique(value[:1000] % 1)) >= _TELLING)
    }
    if half := half_precision(record.function.outputs, [telling]):
        found["dtype"] = half
    labels = all_labels(record.function.outputs, [record.outputs])
    if labels is not None and record.names is None:
        found["label_base"] = int(labels.min() >= 1 and labels.max() >= record.arguments["k"])
    return found


def _probe(subject: RecordedSubject, conventions: Values) -> Observation:
    """What is found goes into `conventions` in place, so that the observation keeps its costly parts."""
    record, function, declared = subject.record, subject.function, subject.variant.declared
    fit = record.observed(conventions)
    for probe in function.probes:
        with suppress(*UNDECIDABLE):
            found = probe(subject, [fit])
            conventions |= found | declared
            if any(function.all_conventions[name].rescales for name in found):
                fit = record.observed(conventions)
    for from_one_result in function.auditing.probes:
        with suppress(*UNDECIDABLE):
            conventions |= from_one_result(fit) | declared
    for timing in function.auditing.timings if fit.has(*function.auditing.parameters) else ():
        if timing.convention not in declared and conventions.get(timing.convention) != "previous":
            _find_timing(record, fit, conventions, timing)
    return fit


def _find_timing(record: Record, fit: Observation, conventions: Values, timing: Timing) -> None:
    """`final`, unless that breaks a law which `previous` does not."""
    law, name = LAWS[f"{record.function.name}.{timing.law}"], timing.convention
    if law.lacks(frozenset({*record.outputs, *record.function.all_traits})):
        return
    conventions[name] = "final"
    with suppress(*UNDECIDABLE):
        if beyond_rounding(record, law, fit, law(fit)) and timing.plausible(fit):
            conventions[name] = "previous"
            if beyond_rounding(record, law, fit, law(fit)):
                conventions[name] = "final"
