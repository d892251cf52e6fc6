"""One call of a score, and the cases that both scores share."""

from functools import cached_property

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Labels
from unsupcheck.properties.law import Experiment, Subject
from unsupcheck.properties.probing import sample
from unsupcheck.properties.run import Run
from unsupcheck.properties.shared import moved


class ScoreRun(Run):
    @cached_property
    def groups(self) -> Labels:
        return np.unique(self.labels, return_inverse=True)[1]

    @cached_property
    def sizes(self) -> Labels:
        return np.bincount(self.groups)

    def excuse(self) -> str | None:
        return "k = 1 or m" if len(self.sizes) in (1, self.m) else None


def cases(draw: Draw) -> Values:
    X = draw.data(rows=3)
    return {"X": X, "labels": draw.labels(X)}


def samples() -> list[Values]:
    return [{"X": sample(m, d), "labels": np.arange(m) % 3} for m, d in ((11, 4), (13, 2), (14, 3))]


def _as_is_and_moved(subject: Subject, values: Values) -> tuple[ScoreRun, ScoreRun]:
    X, labels = values["X"], values["labels"]
    return subject(values), subject(values, X=moved(X, X)[::-1], labels=(labels.max() - labels)[::-1])


fit = Experiment("fit", cases, climbs=True, stressed=0.25)
motion = Experiment("motion", cases, _as_is_and_moved)
