"""Certificates on a single k-means result."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import kmeans
from unsupcheck.properties.evidence import LIMIT, Evidence, Findings, at_least, choice, compare, either
from unsupcheck.properties.kmeans.neighbors import Neighbors, neighbors
from unsupcheck.properties.kmeans.run import KMeansRun
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.shared import UNCAPPED, seeded, sometimes, well_behaved


def cases(draw: Draw) -> Values:
    X = draw.data()
    k = draw.k(X)
    start = sometimes(draw, init=(0.9 if draw.recipe.family == "emptying_start" else 0.3, draw.start(X, k)))
    return {"X": X, "k": k, **start} | sometimes(
        draw,
        max_iter=(0.92, UNCAPPED if draw.chance(0.75) else draw.between(1, 3)),
        tol=(0.3, 1e-9),
        seed=(0.9, draw.seed()),
        n_init=(0 if start else 0.6, draw.pick((1, 1, 3))),
        sample_weight=(0.25, draw.weights(X)),
        X_new=(0.85, draw.new_rows(X)),
    )


fit = Experiment("fit", cases, climbs=True, stressed=0.25, effort=2)
well_behaved("kmeans", fit)
seeded("kmeans", cases)


def _nearest(run: KMeansRun, near: Neighbors, move: float = 0.0) -> Evidence:
    """Each row's center is its nearest, had the centers been up to `move` away."""
    regret = np.maximum(np.sqrt(near.own) - 2 * move, 0) ** 2 - near.rival if move else near.regret
    return choice("labels", near.labels, near.rivals, regret, run.u)


@law("kmeans.nearest-center", on=fit, needs="labels centers")
def nearest_center(run: KMeansRun) -> Findings:
    """Each row has the label of its nearest center. Labels from before the last update have the centers as
    their means instead."""
    nearest = _nearest(run, run.to_centers)
    if run.final("assignments_at") or nearest.ratio <= LIMIT:
        yield nearest
    elif run.masses.all() and run.textbook:
        # With an empty cluster, a row may have been taken from the mean that it is labeled with.
        means = compare("centers", run.centers, run.means, run.center_error)
        yield from [means] if means.ratio <= LIMIT or run.conventions.get("assignments_at") else [nearest]


@law("kmeans.reported-distortion", on=fit, needs="inertia centers|labels")
def reported_distortion(run: KMeansRun) -> Findings:
    """The reported inertia is J, the sum of squared distances from each row to its center."""
    own, best = run.fitted.own, np.minimum(run.fitted.own, run.fitted.rival)
    J = float(run.w @ own)
    unit = run.objective_change(own, run.distortion_error(J))
    if "centers" in run and run.final("objective_at"):
        readings = (own,) if run.final("assignments_at") else (own, best)
        yield from either(*([compare("inertia", run.inertia, run.objective(d2), unit)] for d2 in readings))
    elif run.uncapped and run.masses.all() and run.exact:
        slack = run.objective((np.sqrt(own) + 2 * run.slack) ** 2) - run.objective(own)
        yield compare("inertia", run.inertia, run.objective(own), unit, slack)
    elif "centers" in run and not run.rescaled and run.masses.all():
        yield at_least("inertia", run.inertia, run.J, unit)  # J before the last step is no lower


def _one_row_ago(run: KMeansRun) -> bool:
    """Whether the labels are nearest to their means less one row, which a last small step moved over."""
    for row in np.argsort(run.to_means.lead)[:50]:
        without = np.where(np.arange(run.m) == row, 0, run.w)
        near = neighbors(run.X, kmeans.update(run.X, run.labels, run.means, without), run.labels)
        if abs(near.lead[row]) <= 2 * run.slack and _nearest(run, near, run.slack).ratio <= LIMIT:
            return True
    return False


@law("kmeans.fixed-point", on=fit, needs="centers|labels exact")
def fixed_point(run: KMeansRun) -> Findings:
    """At convergence each center is the mean of its rows and each row is nearest to its own center, within
    a modest stopping tolerance."""
    if not run.uncapped:
        return
    near, used = run.fitted, run.masses > 0
    if "centers" not in run:
        nearest = _nearest(run, near, run.slack)
        if nearest.ratio <= LIMIT or run.m > 1000 or not _one_row_ago(run):
            yield nearest
        return
    # A row this close to a border may have been counted on the other side in the last update.
    unsure = (near.lead <= 2 * run.slack) | (near.rival - near.own <= LIMIT * run.u)
    pull = run.w[unsure] @ (np.sqrt(near.own[unsure]) + 2 * run.slack) / run.masses[used, None]
    if not used.all() and run.fitted.own.max() > 0:
        pull = pull + run.w.max() * np.sqrt(near.own.max()) / run.masses[used, None]  # one row lent out
    yield compare("centers", run.centers[used], run.means[used], run.center_error, run.slack + pull)
    if "labels" in run and used.all():
        yield _nearest(run, near, run.slack)


@law("kmeans.new-rows", on=fit, needs="X_new predicted centers|labels+exact")
def new_rows(run: KMeansRun) -> Findings:
    """Each new row gets the label of its nearest center."""
    if "X_new" not in run:
        return
    u = max(run.u, run.squared_distance_error(run.reach(run.X_new)))
    if "centers" in run:
        near = neighbors(run.X_new, run.centers, run.predicted)
        yield choice("predicted", run.predicted, near.rivals, near.regret, u)
    elif run.uncapped and run.masses.all() and run.to_means.lead.min() > 2 * run.slack:
        near = neighbors(run.X_new, run.means, run.predicted)
        yield choice("predicted", run.predicted, near.rivals, near.regret * (near.lead < -2 * run.slack), u)
