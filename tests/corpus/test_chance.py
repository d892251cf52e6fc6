"""The statistical laws leave room for the plainest starts that correct code has."""

import numpy as np
import pytest

import unsupcheck
from tests.corpus.starts import SUBJECTS
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import FALSE_ALARM, allowed_misses

STATISTICAL = tuple(law.id for law in LAWS.values() if law.on.settings and "seeding" not in law.id)


@pytest.mark.parametrize("name", SUBJECTS)  # python -m benchmarks.starts measures their rates
def test_a_plain_random_start_raises_no_alarm(project, name):
    subject = SUBJECTS[name]
    only = [law for law in STATISTICAL if LAWS[law].function in subject]
    report = unsupcheck.check(subject, only=only, profile="quick")
    assert report.ok and report.counts["passed"] >= 3, str(report)


@pytest.mark.parametrize(("trials", "rate"), [(30, 0.2), (200, 0.5), (236, 0.9)])
def test_the_allowed_misses_are_the_fewest_that_keep_a_false_alarm_that_rare(trials, rate):
    chances = np.array([1.0])
    for _ in range(trials):
        chances = np.convolve(chances, [1 - rate, rate])
    allowed = allowed_misses(trials, rate)
    assert chances[allowed + 1 :].sum() <= FALSE_ALARM < chances[allowed:].sum()
