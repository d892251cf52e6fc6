"""Certificates on a single k-means result."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import Groups
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.common_laws import sometimes
from unsupcheck.properties.evidence import LIMIT, Evidence, Findings, choice, compare, either
from unsupcheck.properties.kmeans.lloyd import same_centers
from unsupcheck.properties.kmeans.neighbors import Neighbors, neighbors
from unsupcheck.properties.kmeans.observation import KMeansFit
from unsupcheck.properties.law import Experiment, law

_MOST_ON_BORDERS = 0.35  # of the rows: no last step under a stopping tolerance relabels so many
_BEYOND_A_RESTART = 5  # empty clusters: one or two may have been restarted on the mean of some rows


def cases(draw: Draw) -> Values:
    X = draw.data()
    k = draw.k(X)
    start = sometimes(
        draw, init=(0.8 if draw.whole or draw.recipe.family == "emptying_start" else 0.25, draw.start(X, k))
    )
    return {"X": X, "k": k, **start} | sometimes(
        draw,
        max_iter=(0.92, UNCAPPED if draw.chance(0.75) else draw.between(1, 3)),
        tol=(0.3, draw.pick((1e-9, 0.0))),
        seed=(0.9, draw.seed()),
        n_init=(0 if start else 0.6, draw.pick((1, 1, 3))),
        sample_weight=(0.25, draw.weights(X)),
        X_new=(0.85, draw.new_rows(X)),
    )


single = Experiment("fit", cases, grows=True, stressed=0.25, effort=2)


def _nearest(fit: KMeansFit, near: Neighbors, move: float = 0.0) -> Evidence:
    """Each row's center is its nearest, had the centers been up to `move` away."""
    exact = choice("labels", near.labels, near.rivals, near.regret, fit.u)
    if exact.ratio <= LIMIT or not move:
        return exact
    allowance = near.own - np.maximum(np.sqrt(near.own) - 2 * move, 0) ** 2
    worst = (2 * fit.radius) ** 2 if move < fit.radius else 0  # so long a move could explain any label
    return choice("labels", near.labels, near.rivals, near.regret, fit.u, allowance, worst)


def _unlabeled_means(fit: KMeansFit) -> int:
    """The centers that no row is labeled with, although each is the mean of several rows nearest to it."""
    nearest = fit.neighbors(fit.centers).labels
    off = np.abs(fit.updated(nearest, fit.centers) - fit.centers).max(axis=1)
    empty = np.flatnonzero((fit.masses == 0) & (off <= LIMIT * fit.center_error))
    return sum(fit.several_rows(nearest == j) for j in empty)


def _centers_are_means(fit: KMeansFit) -> Findings:
    # With an empty cluster, a row may have been taken from the mean that it is labeled with.
    if fit.masses.all() and fit.textbook:
        yield compare("centers", fit.centers, fit.means, fit.column_errors)
    elif _unlabeled_means(fit) >= _BEYOND_A_RESTART:
        yield _nearest(fit, fit.to_centers)


@law("kmeans.nearest-center", on=single, needs="labels centers flat")
def nearest_center(fit: KMeansFit) -> Findings:
    """Each row has the label of its nearest center. Labels from before the last update have the centers as
    their means instead."""
    return fit.assignments(final=[_nearest(fit, fit.to_centers)], previous=_centers_are_means(fit))


@law("kmeans.reported-distortion", on=single, needs="inertia centers|labels")
def reported_distortion(fit: KMeansFit) -> Findings:
    """The reported inertia is J, the sum of squared distances from each row to its center."""
    unit = fit.objective_error(fit.fitted.own)
    readings = fit.inertia_readings()
    return either(*([compare("inertia", fit.inertia, fit.objective(d2), unit, off)] for d2, off in readings))


def _one_row_ago(fit: KMeansFit) -> bool:
    """Whether the labels are nearest to their means less one row, which a last small step moved over."""
    for row in np.argsort(fit.to_means.lead)[:50]:
        without = np.where(np.arange(fit.m) == row, 0, fit.w)
        near = fit.neighbors(fit.updated(fit.labels, fit.means, without), fit.labels)
        if abs(near.lead[row]) <= 2 * fit.last_step and _nearest(fit, near, fit.last_step).ratio <= LIMIT:
            return True
    return False


def _pull_of_unsure_rows(fit: KMeansFit) -> Array:
    """How far each center in use may lie from its mean in each column, because of rows that the last update
    counted elsewhere: those close to a border, and one that was lent to an empty cluster."""
    near, used, step = fit.fitted, fit.masses > 0, fit.last_step
    unsure = (near.lead <= 2 * step) | (near.rival - near.own <= LIMIT * fit.u)
    pull = fit.w[unsure] @ (np.sqrt(near.own[unsure]) + 2 * step)
    lent = 0 if used.all() else fit.w.max()
    in_all = pull + lent * np.sqrt(near.own.max())
    return (
        np.minimum(in_all, (fit.w[unsure].sum() + lent) * fit.extent) / fit.masses[used, None] * fit.stretch
    )


def _untaken_step(fit: KMeansFit) -> Array:
    """For each center in use, and each column. A start that stays may lie anywhere in a narrow column.

    A job that was worth saving has moved on from its start. Its centers are then means, which a step
    shifts by about the same share of the clusters' width in every column.
    """
    steps = [min(fit.last_step, fit.stopping_move(fit.J, mass[None])) for mass in fit.masses[fit.masses > 0]]
    step, width = np.array(steps)[:, None], np.sqrt(fit.J / fit.w.sum())
    share = np.minimum(step / width, 1) if fit.recorded and width else 1
    return np.minimum(step, share * fit.extent)


@law("kmeans.fixed-point", on=single, needs="centers|labels exact")
def fixed_point(fit: KMeansFit) -> Findings:
    """At convergence each center is the mean of its rows and each row is nearest to its own center, within
    a modest stopping tolerance."""
    if not fit.uncapped:
        return
    near, used = fit.fitted, fit.masses > 0
    # Random labels have all their means near one point, so that a short step seems to be all that is left.
    if fit.recorded and (near.regret > LIMIT * fit.u).sum() > max(10, _MOST_ON_BORDERS * fit.m):
        yield _nearest(fit, near)
    if "centers" not in fit:
        nearest = _nearest(fit, near, fit.last_step)
        if nearest.ratio <= LIMIT or fit.m > 1000 or not _one_row_ago(fit):
            yield nearest
        return
    step = _untaken_step(fit)
    yield from either(  # among many unsure rows, only the first can decide
        *(
            [compare("centers", fit.centers[used], fit.means[used], fit.column_errors, allowance, fit.extent)]
            for allowance in (step, step + _pull_of_unsure_rows(fit))
        )
    )
    if "labels" in fit and used.all():
        yield _nearest(fit, near, fit.last_step)


def _with_levers(draw: Draw) -> Values:
    """A short, thin band of rows. The first and the last lie well beyond its ends."""
    X = draw.rng.uniform(0, [20, 2], size=(draw.between(10, 16), 2))
    X[[0, -1], 0] = draw.rng.permutation([-12, 32]) + draw.rng.uniform(-4, 4, size=2)
    return {"X": X.round(1), "k": 2, "max_iter": UNCAPPED, "seed": draw.seed()}


@law("kmeans.every-row-counts", on=Experiment("levers", _with_levers, planted=True), needs="labels exact")
def every_row_counts(fit: KMeansFit) -> Findings:
    """Where the first row and the last pull hard on their means, each row is still nearest to the mean of its
    own cluster. This shows a mean that leaves one of them out, even if only labels are returned."""
    nearest = _nearest(fit, fit.to_means, fit.last_step)
    if fit.masses.all() and (nearest.ratio <= LIMIT or not _one_row_ago(fit)):
        yield nearest


@law("kmeans.new-rows", on=single, needs="X_new predicted centers|labels+exact flat")
def new_rows(fit: KMeansFit) -> Findings:
    """Each new row gets the label of its nearest center."""
    if "X_new" not in fit:
        return
    u = max(fit.u, fit.squared_distance_error(fit.reach(fit.X_new)))
    if "centers" in fit:
        near = neighbors(fit.X_new, fit.centers, fit.predicted)
        yield choice("predicted", fit.predicted, near.rivals, near.regret, u)
    elif fit.uncapped and fit.masses.all() and fit.to_means.lead.min() > 2 * fit.last_step:
        near = neighbors(fit.X_new, fit.means, fit.predicted)
        yield choice(
            "predicted", fit.predicted, near.rivals, near.regret * (near.lead < -2 * fit.last_step), u
        )


@law("kmeans.distances", on=single, needs="X_new distances centers")
def distances(fit: KMeansFit) -> Findings:
    """The distances are those from each new row to each center, not squared."""
    if "X_new" in fit and np.isfinite(fit.returned["centers"]).all():
        readings = fit.distance_readings(kmeans.squared_distances(fit.X_new, fit.centers))
        yield from either(*([compare("distances", fit.distances, *reading)] for reading in readings))


def _far_groups_in_chunks(draw: Draw) -> Values:
    k = draw.between(2, 4)
    groups = Groups(
        k, draw.between(2, 4), draw.between(3, 9), apart=60, unequal=True, ordered=draw.chance(0.4)
    )
    (X,), (planted,) = groups.draw(draw.rng, 1)
    start = np.array([X[planted == j][0] for j in range(k)]) + draw.rng.normal(size=(k, X.shape[1])).round(2)
    values = {"X": X, "k": k, "init": start, "chunks": draw.chunks(len(X), first=k), "seed": draw.seed()}
    return values | sometimes(draw, sample_weight=(0.3, draw.weights(X)))


@law(
    "kmeans.running-means",
    on=Experiment("chunked", _far_groups_in_chunks, stressed=0),
    needs="chunks init centers euclidean",
)
def running_means(fit: KMeansFit) -> Findings:
    """Fed far groups in chunks, from a start near each, every center ends as the mean of its group. The start
    may count as one row of it."""
    near = fit.neighbors(fit.init)
    masses = np.bincount(near.labels, fit.w, minlength=fit.k)[:, None]
    if masses.all() and near.rival.min() > 25 * near.own.max():
        means = fit.updated(near.labels, fit.init)
        ends = (means, means + (fit.init - means) / (masses + 1))
        yield from either(
            *([same_centers(fit.centers, end, len(fit.chunks) * fit.column_errors)] for end in ends)
        )
