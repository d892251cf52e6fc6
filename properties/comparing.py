"""What a function declares for `compare`: its outputs in one form, without what is free in them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.fields import Clusters, Points
from unsupcheck.properties.observation import Observation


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
