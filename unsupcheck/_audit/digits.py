"""What saving did to a result's numbers: float32 written as text, or rounding to a few digits."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._audit.record import Record
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Evidence, Misbehaved
from unsupcheck.properties.fields import Whole
from unsupcheck.properties.law import Law
from unsupcheck.properties.observation import Observation

_FULL = 15  # significant digits
_SINGLE = 7  # fewer cannot tell float32 from float64
_FEWEST = 3  # a shorter number is more likely exact than rounded
_LOOKED_AT = 1000


class Written(NamedTuple):
    """Some values of one output, as the shortest decimals that read back the same."""

    values: Array
    digits: int  # the most significant digits of any
    places: Array  # the size of each one's last digit

    @property
    def from_float32(self) -> bool:
        """Each is a float32 to all its digits, and they have enough for that to mean something."""
        gaps = np.abs(self.values.astype(np.float32) - self.values)
        return _SINGLE <= self.digits < _FULL and bool((gaps <= 0.501 * self.places).all())


def written(record: Record) -> dict[str, Written]:
    found = {}
    for name, output in record.outputs.items():
        if output.dtype == np.float32 or (part := record.function.outputs[name].measured(output)) is None:
            continue
        values = part.flat[:: 1 + part.size // _LOOKED_AT].astype(float)
        if np.isfinite(values).all():
            decimals = [Decimal(repr(value)).normalize().as_tuple() for value in values.tolist()]
            places = 10.0 ** np.array([decimal.exponent for decimal in decimals])
            found[name] = Written(values, max(len(decimal.digits) for decimal in decimals), places)
    return found


def rounded(record: Record) -> dict[str, Written]:
    return {name: found for name, found in written(record).items() if found.digits < _FULL}


def could_hide_float32(record: Record) -> bool:
    return all(found.digits < _SINGLE for found in written(record).values())


def _shaken(record: Record, short: dict[str, Written]) -> Iterator[Record]:
    """Copies with each rounded number moved by half its last digit, and the data by its blur."""
    rng = np.random.default_rng(0)
    for _ in range(4):
        copies = {name: record.outputs[name].astype(float, order="C") for name in short}
        for name, found in short.items():
            values: Any = record.function.outputs[name].measured(copies[name])
            significant = 10.0 ** (np.floor(np.log10(np.abs(values))) + 1 - max(found.digits, _FEWEST))
            last = np.maximum(significant, min(found.places.min(), 0.01))
            moved = values + last * rng.choice([-0.5, 0.5], values.shape)
            values[...] = np.abs(moved) if values.min() >= 0 else moved
        X = record.X if record.blur is None else record.X + record.blur * rng.normal(size=record.X.shape)
        yield replace(record, arguments=record.arguments | {"X": X}, outputs=record.outputs | copies)


def beyond_rounding(
    record: Record, law: Law, fit: Observation, findings: Iterable[Evidence]
) -> tuple[Evidence, ...]:
    """What is broken by more than the result's rounding can explain."""
    broken, shaken = [evidence for evidence in findings if evidence.ratio > LIMIT], list[Evidence]()
    short = rounded(record) if broken else {}
    for other in _shaken(record, short) if short or (broken and record.blur is not None) else ():
        with suppress(Misbehaved, *UNDECIDABLE):
            shaken.extend(law(other.observed(dict(fit.conventions))))
    left = (_without_noise(e, shaken, counts=isinstance(record.function.field_of(e), Whole)) for e in broken)
    return tuple(evidence for evidence in left if evidence.ratio > LIMIT)


def _without_noise(evidence: Evidence, shaken: list[Evidence], *, counts: bool) -> Evidence:
    """Without the entries that are off by under five times the most that shaking the digits changed any."""

    def off(e: Evidence) -> Any:
        return e.ratios if counts else e.got - e.expected

    if evidence.yes_or_no:
        return evidence
    alike = (e for e in shaken if (e.what, np.shape(e.ratios)) == (evidence.what, np.shape(evidence.ratios)))
    noise = max((np.abs(off(other) - off(evidence)).max() for other in alike), default=0)
    ratios = np.where(np.abs(off(evidence)) <= 5 * noise, 0, evidence.ratios)
    return replace(evidence, ratios=ratios, ratio=float(ratios.max()))
