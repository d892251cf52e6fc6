"""What saving did to a result's numbers: float32 written as text, or rounding to a few digits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._audit.record import Record
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Evidence, Misbehaved
from unsupcheck.properties.fields import Numbers, Whole
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Law

_FULL = 15  # significant digits
_FEWEST = 3  # a shorter number is more likely exact than rounded
_LOOKED_AT = 1000
_FEW_SHAKES, _MANY_SHAKES = 4, 16  # it takes many to tell how far each entry by itself can move


class Written(NamedTuple):
    """Some values of one output, as the shortest decimals that read back the same."""

    values: Array
    digits: int  # the most significant digits of any
    places: Array  # the size of each one's last digit
    fixed_point: bool  # all were cut at one decimal place, rather than after so many digits

    @property
    def fits_float32(self) -> bool:
        """Each is a float32 to all its digits."""
        return bool((np.abs(self.values.astype(np.float32) - self.values) <= 0.501 * self.places).all())

    @property
    def from_float32(self) -> bool:
        """They fit, and have enough digits for that to be no accident."""
        spacings = np.spacing(np.abs(self.values).astype(np.float32))
        chance = np.minimum(self.places / spacings, 1).prod()
        return self.digits < _FULL and self.fits_float32 and bool(chance < 0.01)


def written(record: Record) -> dict[str, Written]:
    found = {}
    for name, output in record.outputs.items():
        if output.dtype == np.float32 or (part := record.function.outputs[name].measured(output)) is None:
            continue
        values = part.flat[:: 1 + part.size // _LOOKED_AT].astype(float)
        if np.isfinite(values).all():
            decimals = [Decimal(repr(value)).normalize().as_tuple() for value in values.tolist()]
            places = 10.0 ** np.array([decimal.exponent for decimal in decimals])
            lengths = np.array([len(decimal.digits) for decimal in decimals])
            longest = places[lengths == lengths.max()]
            found[name] = Written(values, int(lengths.max()), places, longest.max() == places.min())
    return found


def rounded(record: Record) -> dict[str, Written]:
    return {name: found for name, found in written(record).items() if found.digits < _FULL}


def could_hide_float32(record: Record) -> bool:
    return all(found.fits_float32 for found in written(record).values())


def _shaken(record: Record, short: dict[str, Written]) -> Iterator[Record]:
    """Copies with each rounded number moved by half its last digit, and the data by its blur."""
    rng = np.random.default_rng(0)
    for _ in range(_MANY_SHAKES if record.X.size <= 200_000 else _FEW_SHAKES):
        copies = {name: record.outputs[name].astype(float, order="C") for name in short}
        for name, found in short.items():
            values: Any = record.function.outputs[name].measured(copies[name])
            significant = 10.0 ** (np.floor(np.log10(np.abs(values))) + 1 - max(found.digits, _FEWEST))
            last = np.maximum(
                significant, min(found.places.min(), 0.01) * (found.fixed_point or found.digits < _FEWEST)
            )
            moved = values + last * rng.choice([-0.5, 0.5], values.shape) * rng.uniform(0.7, 1, values.shape)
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
        try:
            shaken.extend(law(other.observed(dict(fit.conventions))))
        except np.linalg.LinAlgError:  # the digits do not even tell a covariance from a singular one
            return ()
        except (Misbehaved, *UNDECIDABLE):
            continue
    left = (_without_noise(evidence, shaken, record.function.field_of(evidence)) for evidence in broken)
    return tuple(evidence for evidence in left if evidence.ratio > LIMIT)


def _without_noise(evidence: Evidence, shaken: list[Evidence], field: Numbers) -> Evidence:
    """Without the entries that are off by under five times the most that shaking the digits changed them."""

    def off(e: Evidence) -> Any:
        return e.ratios if isinstance(field, Whole) else e.got - e.expected

    if evidence.yes_or_no:
        return evidence
    alike = (e for e in shaken if (e.what, np.shape(e.ratios)) == (evidence.what, np.shape(evidence.ratios)))
    moves = np.array([np.abs(off(other) - off(evidence)) for other in alike])
    each_by_itself = len(moves) >= _MANY_SHAKES and not field.by_row and not isinstance(field, Whole)
    noise = moves.max(axis=0) if each_by_itself else moves.max(initial=0)
    ratios = np.where(np.abs(off(evidence)) <= 5 * noise, 0, evidence.ratios)
    return replace(evidence, ratios=ratios, ratio=float(ratios.max()))
