"""A counterexample as a picture: the input, and what was expected beside what came."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unsupcheck._report.rendering import BLUE, GRAY, ORANGE, RED, Chart, images, panels
from unsupcheck._run.verdict import Failure
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.evidence import LIMIT, Evidence, compare
from unsupcheck.properties.fields import Clusters, Directions, Numbers, Points, Trace
from unsupcheck.properties.function import Function

MOST_DRAWN, MOST_RINGED, MOST_NAMED = 2000, 30, 5
_BACKING = {"facecolor": "white", "linewidth": 0, "alpha": 0.85, "pad": 1}
_PALETTE = colormaps["tab10"]([0, 1, 2, 4, 5, 6, 8, 9])  # red and gray mean broken and unlabeled


def color(labels: Any) -> Any:
    """A negative label stands for no label, and is gray."""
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


class Model(NamedTuple):
    """What can be drawn of the clusters."""

    centers: Array | None = None
    spreads: Array | None = None  # their covariances

    @classmethod
    def among(cls, function: Function, *found: Values) -> "Model":
        """Where several of the values are centers, or covariances, the last counts."""
        fields = {**function.form.inputs, **function.quantities, **function.outputs}
        named = [(fields.get(name), value) for values in found for name, value in values.items()]
        arrays = [(field, value) for field, value in named[::-1] if isinstance(field, Numbers)]
        centers = next((v for f, v in arrays if isinstance(f, Points) and f.axes[0] == "k"), None)
        spreads = next((v for f, v in arrays if f.axes == ["k", "d", "d"] and not f.follows), None)
        matching = centers is not None and spreads is not None and len(centers) == len(spreads)
        return cls(centers, spreads if matching else None)

    def caption(self, name: str) -> str:
        outlines = " Outlines lie two standard deviations out." * (self.spreads is not None)
        return f"Crosses are the {name}.{outlines}" * (self.centers is not None)


@dataclass(frozen=True)
class Scene:
    """Any table on a flat plot: which rows are drawn, and along which two directions."""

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

    def mark(self, axes: Axes, model: Model) -> Array:
        """Draw the clusters, and say where. In one column a center is a vertical line."""
        if (centers := model.centers) is None:
            return np.zeros((0, 2))
        seen, colors = centers @ self.basis, color(range(len(centers)))
        if self.flat:
            seen = np.column_stack([seen, np.full(len(seen), (len(self.X) - 1) / 2)])
            axes.vlines(seen[:, 0], 0, len(self.X) - 1, colors, linewidth=1, zorder=1)
        axes.scatter(seen[:, 0], seen[:, 1], s=110, color=colors, marker="X", edgecolors="white", zorder=3)
        for center, spread, shade in zip(seen, () if model.spreads is None else model.spreads, colors):
            axes.plot(*(center + self._outline(spread)).T, color=shade, linewidth=1.2, zorder=1)
        return seen

    def _outline(self, covariance: Array) -> Array:
        """In one column only its width means anything."""
        seen = self.basis.T @ covariance @ self.basis
        variances, axes = np.linalg.eigh(np.diag([seen.item(), len(self.X) ** 2 / 16]) if self.flat else seen)
        angles = np.linspace(0, 2 * np.pi, 100)
        return 2 * np.column_stack([np.cos(angles), np.sin(angles)]) * np.sqrt(variances.clip(0)) @ axes.T


# One kind of picture for each kind of evidence

Drawing = tuple[Figure, str]  # and its caption

_RELATIONS = {"=": "expected", "<=": "at most", ">=": "at least"}


def counterexample_chart(law: str, values: Values, failure: Failure) -> Chart:
    with np.errstate(all="ignore"):
        figure, caption = _drawing(law, values, failure)
        return Chart(f"Counterexample to {law}", " ".join(caption.split()), images(figure))


def _drawing(law: str, values: Values, failure: Failure) -> Drawing:
    function, X, evidence = FUNCTIONS[law.partition(".")[0]], values["X"], next(iter(failure.evidence), None)
    if evidence is None or any(isinstance(side, str) for side in (evidence.got, evidence.expected)):
        figure, (axes,) = panels(1)
        return figure, _input(axes, function, values, None)
    field, shape = function.field_of(evidence), np.shape(evidence.got)
    if isinstance(field, Clusters) and field.by_row and shape == X.shape[:-1]:
        return _labels(X, evidence, Model.among(function, values, failure.returned))
    if isinstance(field, Clusters) and not field.by_row and field.answers:
        points = np.vstack([values[field.answers], X[:200]])
        figure, caption = _labels(points, evidence, Model.among(function, failure.returned))
        return figure, f"New rows, with training rows in gray. {caption}"
    # After a change of the data, the outputs no longer lie where X does.
    if X.ndim == 2 and not law.endswith("invariance") and (drawing := _in_place(function, X, failure)):
        return drawing
    figure, (left, right) = panels(2)
    compared = _trace if isinstance(field, Trace) else _values if np.size(evidence.ratios) > 1 else _number
    return figure, f"{_input(left, function, values, evidence)} {compared(right, evidence)}"


def _in_place(function: Function, X: Array, failure: Failure) -> Drawing | None:
    """The wrong outputs among the rows, if they have a place there and the difference would show."""
    visible = [e for e in failure.evidence if np.shape(e.got)[-1:] == X.shape[1:] and _visible(e)]
    for evidence in (evidence for evidence in visible if np.ndim(evidence.got) > 1):
        field = function.field_of(evidence)
        if isinstance(field, Directions) and X.shape[1] > 1:
            for name, right in failure.right_model.items():
                if (own := compare(name, failure.model[name], right, 0.05 / LIMIT)).ratio > LIMIT:
                    evidence, field = own, cast(Directions, function.field_of(own))
            return _directions(X, evidence, field)
        if isinstance(field, Points) or field.axes == ["k", "d", "d"]:
            sides = ({e.quantity: _sides(e)[side] for e in visible} for side in (0, 1))
            models = [Model.among(function, failure.model, side) for side in sides]
            if not (field.axes[0] == "k" and not field.follows and models[0].centers is not None):
                models = [Model(side) for side in _sides(evidence)[:2] if side.ndim == 2]
            if models and (isinstance(field, Points) or models[0].spreads is not None):
                return _clusters(X, evidence, models)
    return None


def _sides(evidence: Evidence) -> tuple[Array, Array, Array]:
    expected, got, ratios = np.broadcast_arrays(evidence.expected, evidence.got, evidence.ratios)
    return expected.astype(float, copy=False), got.astype(float, copy=False), ratios


def _visible(evidence: Evidence) -> bool:
    """Whether the worst difference would show on a plot of the values themselves."""
    expected, got, ratios = _sides(evidence)
    worst = ratios.argmax()
    extent = np.ptp(expected) or abs(expected.flat[0])
    return not abs(got.flat[worst] - expected.flat[worst]) < extent / 30


def _pair(evidence: Evidence) -> tuple[Figure, list[tuple[Axes, Array]]]:
    figure, both = panels(2)
    for axes, name in zip(both, ("expected", "got")):
        axes.set_title(f"{evidence.what}: {name}")
    return figure, list(zip(both, _sides(evidence)))


def _same_view(figure: Figure) -> None:
    """Matplotlib's shared axes cannot keep an equal aspect."""
    for axes, other in zip(figure.axes, figure.axes[::-1]):
        axes.update_datalim(other.dataLim.get_points())
        axes.set_aspect(figure.axes[0].get_aspect(), "datalim")
        axes.autoscale_view()


def _most_different_columns(evidence: Evidence) -> Any:
    difference = np.abs(evidence.got - evidence.expected)
    return difference.reshape(-1, difference.shape[-1]).max(axis=0).argsort()[-2:]


def _input(axes: Axes, function: Function, values: Values, evidence: Evidence | None) -> str:
    X = values["X"]
    axes.set_title("input")
    if X.ndim > 2:
        Scene.of(X[0]).draw(axes)
        return f"The first of {len(X)} datasets."
    scene = Scene.of(X, evidence.ratios if evidence and function.by_row(evidence, len(X)) else None)
    given = [(field, value) for _, field, value in function.form.given(values)]
    labels = next((value for field, value in given if isinstance(field, Clusters)), None)
    start = next((value for field, value in given if isinstance(field, Points) and "k" in field.axes), None)
    scene.draw(axes, None if labels is None else np.unique(labels, return_inverse=True)[1])
    scene.mark(axes, Model(start))
    legend = [(labels, "Colors are the given labels."), (start, "Crosses are the given start.")]
    return " ".join([scene.caption, *(note for shown, note in legend if shown is not None)])


def _labels(points: Array, evidence: Evidence, model: Model) -> Drawing:
    scene, (figure, sides) = Scene.of(points, evidence.ratios), _pair(evidence)
    for axes, labels in sides:
        scene.mark(axes, model)
        scene.draw(axes, np.pad(labels, (0, len(points) - len(labels)), constant_values=-1))
    crosses = model.caption("clusters' centers")
    return figure, f"Colors are labels. Rings mark rows with a wrong one. {crosses} {scene.caption}"


def _clusters(X: Array, evidence: Evidence, models: list[Model]) -> Drawing:
    scene, (figure, sides) = Scene.of(X, columns=_most_different_columns(evidence)), _pair(evidence)
    for (axes, _), model in zip(sides, models):
        ring(axes, *scene.mark(axes, model)[broken_places(evidence.ratios)].T)
        scene.draw(axes)
    _same_view(figure)
    crosses = models[0].caption(evidence.what if np.ndim(evidence.got) == 2 else "clusters' centers")
    return figure, f"{crosses} Rings mark those that differ. {scene.caption}"


def _directions(X: Array, evidence: Evidence, field: Directions) -> Drawing:
    scene, (figure, sides) = Scene.of(X, columns=_most_different_columns(evidence)), _pair(evidence)
    Z = X[scene.rows] @ scene.basis
    Z -= Z.mean(axis=0)
    if field.standardized:
        Z /= np.where(Z.any(axis=0), Z.std(axis=0), 1)
    stretch = (np.abs(Z).max() or 1) / max(np.abs(vectors @ scene.basis).max() for _, vectors in sides)
    for axes, vectors in sides:
        tips = stretch * vectors @ scene.basis
        dots(axes, Z)
        origins, colors = np.zeros_like(tips.T), color(range(len(tips)))
        axes.quiver(*origins, *tips.T, color=colors, angles="xy", scale_units="xy", scale=1, zorder=3)
        ring(axes, *tips[broken_places(evidence.ratios)].T)
        axes.update_datalim(tips)
        scene.frame(axes)
    _same_view(figure)
    prepared = "standardized" if field.standardized else "centered"
    return figure, f"{field.caption} The points are {prepared}. {scene.caption}"


def _trace(axes: Axes, evidence: Evidence) -> str:
    name, (_, trace, ratios) = evidence.what.removesuffix(" by step"), _sides(evidence)
    bad = int(ratios.argmax())
    change = trace[bad] - trace[bad - 1]
    label = f"{name} {'rises' if change > 0 else 'falls'} by {abs(change):.3g}"
    axes.plot(trace, "o-", color=BLUE)
    axes.plot([bad - 1, bad], trace[bad - 1 : bad + 1], color=RED, linewidth=3, label=label)
    ring(axes, bad, trace[bad])
    axes.set_xticks(
        range(len(trace)), [f"t{step - bad + 1:+}".removesuffix("+0") for step in range(len(trace))]
    )
    axes.set(title=evidence.what, xlabel="step", ylabel=name)
    axes.margins(0.15)
    axes.legend(frameon=False)
    return "The red step goes the wrong way."


def _values(axes: Axes, evidence: Evidence) -> str:
    expected, got, ratios = _sides(evidence)
    broken = broken_places(ratios.ravel())
    places, bound = drawn_places(got.size, broken), _RELATIONS[evidence.relation]
    size = 7 if len(places) < 100 else 2
    if _visible(evidence):
        axes.vlines(broken, expected.flat[broken], got.flat[broken], color=RED, linewidth=1)
        axes.plot(places, expected.flat[places], "o", color=BLUE, fillstyle="none", ms=size + 2, label=bound)
        axes.plot(places, got.flat[places], "x", color=ORANGE, ms=size, label="got")
        axes.legend(framealpha=0.6)
    else:
        axes.axhline(0, color=GRAY, linewidth=1)
        axes.plot(places, got.flat[places] - expected.flat[places], "x", color=ORANGE, ms=size)
        ring(axes, broken, got.flat[broken] - expected.flat[broken])
        axes.set_ylabel("got - expected")
    axes.set(title=evidence.what, xlabel="entry, row by row" if got.ndim > 1 else "entry")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.margins(0.1)
    return "Red marks the worst entries past the limit."


def _number(axes: Axes, evidence: Evidence) -> str:
    expected, got = (side.item() for side in _sides(evidence)[:2])
    bars = axes.bar([_RELATIONS[evidence.relation], "got"], [expected, got], 0.5, color=[BLUE, ORANGE])
    axes.bar_label(bars, fmt="%.4g" if _visible(evidence) else "%.15g", padding=3)
    axes.set_title(evidence.what)
    axes.margins(0.15)
    return ""
