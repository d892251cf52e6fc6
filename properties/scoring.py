"""What the functions that score a given clustering share."""

from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.common_fields import DATA
from unsupcheck.properties.common_laws import turning
from unsupcheck.properties.conditions import jittered
from unsupcheck.properties.evidence import Findings, compare, first_seen
from unsupcheck.properties.fields import Clusters
from unsupcheck.properties.law import Experiment, Subject
from unsupcheck.properties.mistake import Condition
from unsupcheck.properties.observation import Observation
from unsupcheck.properties.probing import sample

ARGUMENTS = {
    "X": DATA,
    "labels": Clusters("m", about="whole numbers, which may have gaps", audited=True, heading="label"),
}


class Score(Observation):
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


def same_after_motion(scores: tuple[Any, Any]) -> Findings:
    """Reordering the rows, renaming the labels, or turning, stretching and shifting the data changes
    nothing."""
    first, second = scores
    yield compare(
        "index after the change", second.values, first.values, first.reference[1] + second.reference[1]
    )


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
