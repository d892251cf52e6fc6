"""The kinds of fields that only a mixture has."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.fields import Edit, Motion, Numbers, Setting, one_digit


@dataclass(frozen=True)
class Shares(Numbers):
    """They sum to 1."""

    def keeping(self, value: Array, size: str, kept: Labels) -> Array:
        return value[kept] / value[kept].sum() if size == "k" else value

    def plainer(self) -> Iterator[Edit]:
        yield _in_tenths
        yield lambda shares: np.full(len(shares), 1 / len(shares))


def _in_tenths(shares: Array) -> Array:
    tenths = np.maximum((10 * shares).round(), 1)
    return tenths / tenths.sum()


@dataclass(frozen=True)
class Covariances(Numbers):
    def moved(self, value: Array, motion: Motion) -> Array:
        return motion.matrix.T @ value @ motion.matrix

    def plainer(self) -> Iterator[Edit]:
        yield lambda S: one_digit(S * np.eye(S.shape[1]))
        yield lambda S: np.tile(np.eye(S.shape[1]), (len(S), 1, 1))


@dataclass(frozen=True)
class Ridge(Setting):
    """A variance, so it grows with the square of a stretch."""

    def moved(self, value: float, motion: Motion) -> float:
        return float(value * (motion.matrix**2).sum() / len(motion.matrix))

    def plainer(self) -> Iterator[Edit]:
        yield lambda ridge: 0.0
        yield lambda ridge: float(f"{ridge:.1g}")
