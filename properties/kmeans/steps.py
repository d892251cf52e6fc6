"""The two steps of k-means as functions of their own, and Lloyd's loop around them."""

from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common import well_behaved
from unsupcheck.properties.conventions import LABEL_BASE
from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.fields import DATA, Clusters, K, Points
from unsupcheck.properties.function import BARE, ONE_COLUMN, Function
from unsupcheck.properties.kmeans import CENTERS, Centers, mistakes
from unsupcheck.properties.kmeans import FUNCTION as WHOLE
from unsupcheck.properties.kmeans.model import KMeansFit, nearest_labels
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.mistake import MISBEHAVIOR, mistake, works_in_place
from unsupcheck.properties.names import DISTANCE_NAMES, LABELS, Names
from unsupcheck.properties.probes import attempt, close, sample
from unsupcheck.properties.stepwise import MATRIX, ROLES, Calling, Layout, Role, StepCall, Stepwise


def _probe(m: int, d: int, k: int) -> Values:
    X = 3 * sample(m, d)
    centers = X[X[:, 0].argsort()[np.arange(1, 2 * k, 2) * m // (2 * k)]] + 0.1
    return {"X": X, "k": k, "centers": centers, "labels": kmeans.assign(X, centers)}


def _samples() -> list[Values]:
    return [_probe(23, 3, 4), _probe(19, 2, 3)]


class Assignment(StepCall, KMeansFit):
    def implied(self, name: str) -> Any:
        return {"k": len(self.arguments["centers"]), "labels": self.outputs.get(BARE)}.get(name)

    @cached_property
    def u(self) -> float:
        return self.squared_distance_error(self.reach(self.centers))

    def excuse(self) -> None:
        return None


def _with_centers(draw: Draw) -> Values:
    X = draw.data()
    return {"X": X, "centers": draw.start(X, draw.k(X))}


assigning = Experiment("step", _with_centers, grows=True, stressed=0.25)


@law("kmeans_assign.nearest-center", on=assigning)
def nearest_center(step: Assignment) -> Findings:
    """Each row has the label of its nearest center. A tie may go either way."""
    yield nearest_labels(step, step.to_centers)


ASSIGN = Function(
    "kmeans_assign",
    arguments={"X": DATA, "centers": Points("k d", about="k points")},
    outputs={BARE: Clusters("m", about="the label of each row's nearest center")},
    quantities={"labels": Clusters("m")},
    observation=Assignment,
    samples=_samples,
    conventions=[LABEL_BASE, ONE_COLUMN],
    refusals="nothing",
    names=Names("assign|closest|nearest|label|^e(xpectation)?step|^expectation|member", on_request=True),
    laws=[*well_behaved("kmeans_assign", assigning), nearest_center],
    mistakes=[*(one for one in WHOLE.mistakes if "predicted" in one.of), works_in_place],
    part_of="kmeans",
)


class Update(StepCall, KMeansFit):
    @cached_property
    def empty(self) -> Any:
        return np.bincount(self.labels, minlength=self.k) == 0

    def implied(self, name: str) -> Any:
        return self.outputs.get(BARE) if name == "centers" else None

    def excuse(self) -> str | None:
        return "an empty cluster" if self.empty.any() else None

    def flaws(self) -> Any:
        if len(self.values) < self.k:
            yield f"there are {len(self.values)} centers for {self.k - self.empty.sum()} clusters with rows"

    def _tidy(self) -> None:
        """An empty cluster may be dropped, or be marked by NaN where that is declared."""
        centers, filled = self.values, np.zeros((self.k, self.d))
        if len(centers) == self.k and self.conventions.get("empty_cluster") == "nan":
            centers = centers[~self.empty]
        if len(centers) == self.k - self.empty.sum():
            filled[~self.empty] = centers
            self.outputs[BARE] = filled


def _with_labels(draw: Draw) -> Values:
    """Only degenerate data leaves a cluster empty."""
    X = draw.data()
    labels = np.unique(draw.labels(X), return_inverse=True)[1]
    k = int(labels.max()) + 1
    if draw.degenerate and k < len(X) and draw.chance(0.5):
        labels, k = labels + (labels >= draw.between(0, k)), k + 1
    return {"X": X, "labels": labels, "k": k}


updating = Experiment("step", _with_labels, grows=True, stressed=0.25)


@law("kmeans_update.means", on=updating)
def means(step: Update) -> Findings:
    """Each center is the mean of the rows with its label. That of an empty cluster may be anywhere."""
    yield compare("centers", step.centers[~step.empty], step.as_means(step.means[~step.empty]))


@mistake(MISBEHAVIOR, declare={"empty_cluster": "nan"})
def empty_cluster(step: Update) -> bool:
    """an empty cluster is not handled: its center is the mean of no rows."""
    return bool(step.empty.any())


def _label_base(subject: Any, fits: list[Update]) -> Values:
    """Labels are given from 1 only to code that is right with those, and not with labels from 0."""
    if any(close(fit, fit.centers, fit.means) for fit in fits):
        return {}
    fit = attempt(subject.declaring(label_base=1), _samples()[-1])
    return {"label_base": 1} if fit and close(fit, fit.centers, fit.means) else {}


UPDATE = Function(
    "kmeans_update",
    arguments={"X": DATA, "labels": Clusters("m", about="from 0 to k - 1", heading="label"), "k": K},
    outputs={BARE: Centers("k d", about="the mean of each cluster")},
    quantities={"centers": Points("k d")},
    observation=Update,
    samples=_samples,
    probes=[_label_base],
    conventions=[LABEL_BASE, WHOLE.all_conventions["empty_cluster"], ONE_COLUMN],
    refusals="an empty cluster",
    names=Names(
        "^(re)?(update|move|compute|calculate|calc|revise|adjust|estimate)?(clusters?)?"
        "(centroids?|centers?|centres?|means|mu)(update)?$|^update(step)?$|^m(aximi[sz]ation)?step|^maximi[sz]ation",
        on_request=True,
    ),
    laws=[*well_behaved("kmeans_update", updating), means],
    mistakes=[
        empty_cluster,
        mistakes.centers_are_medians,
        mistakes.mean_over_all_cells,
        mistakes.count_off_by_one,
        works_in_place,
    ],
    conform=lambda values: values | {"labels": values["labels"] % values["k"]},
    sent=lambda values, conventions: (
        values | {"labels": values["labels"] + (conventions.get("label_base") or 0)}
    ),
    part_of="kmeans",
)


def _lloyd(assign: Calling, update: Calling, call: Values) -> Values:
    X, centers = call["X"], call["init"]
    labels = assign({"X": X, "centers": centers}).labels
    for _ in range(call["max_iter"]):
        step = update({"X": X, "labels": labels, "k": call["k"]})
        centers = np.where(step.empty[:, None], centers, step.centers).astype(centers.dtype)
        before, labels = labels, assign({"X": X, "centers": centers}).labels
        if (labels == before).all():
            break
    return {"labels": labels, "centers": centers}


def _reference(step: str, probe: Values, kind: str) -> dict[str, Array]:
    if step == ASSIGN.name:
        return {"labels": probe["labels"]}
    return {"centers": kmeans.update(probe["X"], probe["labels"], probe["centers"])}


_ROWS_OF_EACH = "[np.flatnonzero({0} == j).tolist() for j in range(k)]"
_POINTS_OF_EACH = "[list(X[{0} == j]) for j in range(k)]"
_LABELS_BY_POINTS = '''def labels_by_points(groups, X):
    """From the rows themselves in each group."""
    found = {tuple(np.ravel(row)): j for j, group in enumerate(groups) for row in group}
    return [found[tuple(row)] for row in X]'''

STEPWISE = Stepwise(
    [ASSIGN, UPDATE],
    (ASSIGN.name, UPDATE.name),
    _lloyd,
    outputs=("labels", "centers"),
    conventions=lambda assigning: {"label_base": 0, "assignments_at": "final"},
    roles=ROLES
    | {
        "centers": Role(
            f"(init|initial|old|prev|previous)?({CENTERS})|c|m|u|cents?|codebook|prototypes",
            [
                *MATRIX,
                Layout("{}.tolist()", ""),
                Layout("list({})", ""),
                Layout("{}[:, 0]", "np.c_[{}]", flat=True),
            ],
            stand_in="X[np.arange(k) % len(X)] + 0.0",
        ),
        "labels": Role(
            f"{LABELS.names}|.*(labels?|assign(ments?)?|idxs?|ind(ex|exes|ices))|closest.*|nearest.*|groups|[cryz]|rnk",
            [
                Layout("{}", "np.ravel({})"),
                Layout("{}[:, None]", ""),
                Layout("{} + 1", "np.ravel({}) - 1", "from 1"),
                Layout("{}[:, None] + 1", "", "from 1"),
                Layout("np.eye(k)[{}]", "np.nonzero({})[1]", "a row of flags"),
                Layout(_ROWS_OF_EACH, "labels_of({})", "row numbers"),
                Layout(_POINTS_OF_EACH, "labels_by_points({}, X)", "rows", holds_rows=True),
                Layout(f"dict(enumerate({_POINTS_OF_EACH}))", "", "rows", holds_rows=True),
                Layout("{}.tolist()", ""),
            ],
            stand_in="np.zeros(len(X), int)",
        ),
        "table": Role(DISTANCE_NAMES, stand_in="np.zeros((len(X), k))"),
    },
    gives={ASSIGN.name: "labels", UPDATE.name: "centers"},
    probe=_probe,
    reference=_reference,
    sizes={"centers": "len(centers)"},
    helpers=[_LABELS_BY_POINTS],
)
