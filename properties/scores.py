"""What the functions that work on distances between rows, or score a clustering, share."""

from functools import cached_property

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._distances import METRICS, cdist
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.oracle.linkage import SQUARED
from unsupcheck.properties.common import turning
from unsupcheck.properties.evidence import Findings, compare, first_seen
from unsupcheck.properties.fields import DATA, Clusters, Option
from unsupcheck.properties.fit import APPROXIMATION, Observation
from unsupcheck.properties.law import Experiment, Subject, assuming
from unsupcheck.properties.mistake import Condition, jittered
from unsupcheck.properties.probes import sample
from unsupcheck.properties.quantity import Quantity, allowance


def as_distances(X: Array) -> Array:
    """A case holds points, so that it can be shrunk. Their city-block distances are whole if they are."""
    if X.shape[0] == X.shape[1] and (X == X.T).all() and not X.diagonal().any() and X.min() >= 0:
        return X
    return cdist(X, X, "cityblock").astype(X.dtype)


METRIC = Option(
    METRICS,
    about="each is a variant. For `precomputed`, X is (m,m), and a counterexample shows points with those "
    "city-block distances",
    default=lambda values: METRICS[0],
    audited=True,
    suits=lambda metric, method: method not in SQUARED,
    sent=lambda metric, X: as_distances(X) if metric == "precomputed" else X,
)


class WithMetric(Observation):
    @property
    def metric(self) -> str:
        return self.arguments.get("metric", METRICS[0])

    @cached_property
    def measured(self) -> Array:
        """X, as the oracle takes it under this metric."""
        return METRIC.sent(self.metric, self.arguments["X"]).astype(float)

    @property
    def lacks_a_direction(self) -> bool:
        return self.metric == "cosine" and not (self.squared_lengths if self.sparse else self.X.any(1)).all()

    @property
    def distance_error(self) -> float:
        """Under another metric than the Euclidean. A cosine is rounded before it is taken from 1."""
        largest = 2 if self.metric == "cosine" else float(np.sum(self.top))
        return self.eps * (self.longest_row + 2) * largest


ARGUMENTS = {
    "X": DATA,
    "labels": Clusters("m", about="whole numbers, which may have gaps", audited=True, heading="label"),
}


class Score(Observation):
    """A subclass has `by_definition`: the right score, with its rounding error."""

    @cached_property
    def groups(self) -> Labels:
        return np.unique(self.labels, return_inverse=True)[1]

    @cached_property
    def sizes(self) -> Labels:
        return np.bincount(self.groups)

    @cached_property
    def cluster_means(self) -> Array:
        return np.eye(len(self.sizes))[self.groups].T @ self.X / self.sizes[:, None]

    def excuse(self) -> str | None:
        return "k = 1 or m" if len(self.sizes) in (1, self.m) else None

    def undefined(self) -> bool:
        return self.excuse() is not None

    @property
    def has_a_value(self) -> bool:
        return not self.undefined()

    @property
    def has_digits(self) -> bool:
        return True

    @property
    def reported(self) -> Quantity:
        return Quantity(self.values, self.by_definition.error)


def defined(score: Score) -> bool:
    """The score is defined for these clusters."""
    return score.has_a_value


def clear_of_rounding(score: Score) -> bool:
    """Rounding leaves the score some reliable digits."""
    return score.has_digits


def both_defined(first: Score, second: Score) -> bool:
    """The score is defined, and rounding leaves it some reliable digits, before and after the change."""
    return all(score.has_a_value and score.has_digits for score in (first, second))


@allowance
def approximation(score: Score, scale: float = 1.0) -> float:
    """A score that is declared approximate, as one from a sample of the rows is, may be off by a tenth."""
    return 0.0 if score.exact else APPROXIMATION * scale


def cases(draw: Draw) -> Values:
    X = draw.data(rows=3)
    return {"X": X, "labels": draw.labels(X)}


def samples() -> list[Values]:
    return [{"X": sample(m, d), "labels": np.arange(m) % 3} for m, d in ((11, 4), (13, 2), (14, 3))]


def _as_is_and_changed(subject: Subject, values: Values) -> tuple[Score, Score]:
    changed = subject.form.reversed(subject.form.moved(values, turning(values["X"])), "m")
    return subject(values), subject(changed, labels=changed["labels"].max() - changed["labels"])


single = Experiment("fit", cases, grows=True, stressed=0.25)
motion = Experiment("motion", cases, _as_is_and_changed)


@assuming(both_defined)
def same_after_motion(first: Score, second: Score) -> Findings:
    """Reordering the rows, renaming the labels, or turning, stretching and shifting the data changes
    nothing."""
    yield compare("index after the change", second.reported, first.reported)


def _alone(values: Values) -> Labels:
    groups = first_seen(values["labels"])
    return np.flatnonzero(np.bincount(groups)[groups] == 1)


def _with_company(values: Values) -> Values:
    rows, labels = jittered(values)["X"][_alone(values)], values["labels"][_alone(values)]
    return {"X": np.r_[values["X"], rows], "labels": np.r_[values["labels"], labels]}


CONDITIONS = (
    Condition(
        "labels_assumed_consecutive",
        "the labels are assumed to be 0 to k - 1.",
        lambda values: values["labels"].max() >= len(set(values["labels"])),
        lambda values: values | {"labels": first_seen(values["labels"])},
        decisive=True,
    ),
    Condition(
        "singleton",
        "a cluster of one row is mishandled.",
        lambda values: len(_alone(values)) > 0,
        _with_company,
    ),
)
