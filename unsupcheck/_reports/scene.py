"""Any table on a flat plot: which rows are drawn, and along which two directions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from unsupcheck._reports.page import GRAY, RED
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT

MOST_DRAWN, MOST_RINGED, MOST_NAMED = 2000, 30, 5
_BACKING = {"facecolor": "white", "linewidth": 0, "alpha": 0.85, "pad": 1}
_PALETTE = colormaps["tab10"]([0, 1, 2, 4, 5, 6, 8, 9])  # red and gray mean broken and unlabeled


def color(labels: Any) -> Any:
    """A negative label is none, and gray."""
    numbers = np.asarray(labels).astype(int)
    return np.where(numbers[:, None] < 0, to_rgba(GRAY), _PALETTE[numbers % len(_PALETTE)])


def broken_places(ratios: Any) -> Labels:
    """The worst places past the limit, along the first axis."""
    by_place = np.reshape(ratios, (len(ratios), -1)).max(axis=1)
    past = np.flatnonzero(by_place > LIMIT)
    return past[np.argsort(-by_place[past], kind="stable")[:MOST_RINGED]]


def drawn_places(count: int, broken: Labels) -> Labels:
    """All the places if they are few, else a seeded sample that includes the broken ones."""
    return np.union1d(np.random.default_rng(0).choice(count, min(count, MOST_DRAWN), replace=False), broken)


def dots(axes: Axes, points: Array, colors: Any = GRAY) -> None:
    size = np.clip(3000 / (1 + len(points)), 6, 55)
    axes.scatter(points[:, 0], points[:, 1], s=size, color=colors, linewidths=0, zorder=2)


def ring(axes: Axes, x: Any, y: Any) -> None:
    axes.scatter(x, y, s=260, facecolors="none", edgecolors=RED, linewidths=1.5, zorder=4)


@dataclass(frozen=True)
class Scene:
    X: Array
    rows: Labels  # those drawn
    broken: Labels  # those ringed
    basis: Array  # (d, 2), or (1, 1) for one column, which is drawn against the row number
    names: tuple[str, str]

    @classmethod
    def of(cls, X: Array, ratios: Any = None, *, columns: Any = None) -> "Scene":
        """Many columns are seen along the two that are given, or else along the principal axes."""
        broken = np.zeros(0, int) if ratios is None else broken_places(ratios)
        rows, d = drawn_places(len(X), broken), X.shape[1]
        if d == 1:
            return cls(X, rows, broken, np.ones((1, 1)), ("x", "row"))
        if d > 2 and columns is None and len(rows) > 1:
            axes = np.linalg.svd(X[rows] - X[rows].mean(axis=0), full_matrices=False)[2]
            return cls(X, rows, broken, axes[:2].T, ("first principal axis", "second principal axis"))
        first, second = (0, 1) if columns is None else sorted(columns)
        basis = np.equal.outer(np.arange(d), [first, second]).astype(float)
        return cls(X, rows, broken, basis, (f"x{first + 1}", f"x{second + 1}"))

    @property
    def flat(self) -> bool:
        return self.X.shape[1] == 1

    @property
    def caption(self) -> str:
        m, d = self.X.shape
        parts = [f"A sample of {len(self.rows):,} of the {m:,} rows."] if len(self.rows) < m else []
        return " ".join(parts + [f"The data has {d:,} columns."] * (d > 2))

    def _at(self, rows: Labels) -> Array:
        seen = self.X[rows] @ self.basis
        return np.column_stack([seen, rows]) if self.flat else seen

    def draw(self, axes: Axes, labels: Any = None) -> None:
        for rows in (self.rows, self.broken):  # again, so that the broken rows are large and on top
            dots(axes, self._at(rows), GRAY if labels is None else color(labels[rows]))
        ring(axes, *self._at(self.broken).T)
        if len(self.broken) <= MOST_NAMED < len(self.X) and not self.flat:
            for row, (x, y) in zip(self.broken, self._at(self.broken)):
                axes.annotate(
                    f"row {row}", (x, y), (11, 9), textcoords="offset points", color=RED, bbox=_BACKING
                )
        self.frame(axes)

    def frame(self, axes: Axes) -> None:
        axes.set(xlabel=self.names[0], ylabel=self.names[1])
        axes.margins(0.12)
        axes.locator_params("x", nbins=5)  # long numbers would touch
        sides = axes.dataLim.size
        if self.flat:
            axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        elif max(sides) < 20 * min(sides):  # true distances, unless they squash the data to a line
            axes.set_aspect("equal", "datalim")

    def mark(self, axes: Axes, centers: Array) -> Array:
        """Draw the centers, and say where. In one column a center is a vertical line."""
        seen, colors = centers @ self.basis, color(range(len(centers)))
        if self.flat:
            seen = np.column_stack([seen, np.full(len(seen), (len(self.X) - 1) / 2)])
            axes.vlines(seen[:, 0], 0, len(self.X) - 1, colors, linewidth=1, zorder=1)
        axes.scatter(seen[:, 0], seen[:, 1], s=110, color=colors, marker="X", edgecolors="white", zorder=3)
        return seen
