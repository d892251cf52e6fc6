"""Results that follow from the fitted parameters by a definition, and mean the same in several functions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.conventions import Convention
from unsupcheck.properties.evidence import LIMIT, Evidence, Findings, Undecided, compare, exactly
from unsupcheck.properties.fields import Numbers, Sizes
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Experiment, Law, Subject, has
from unsupcheck.properties.quantity import Quantity

# The mean.

MEAN = Numbers("d", about="of the data")


def _mean_error(fit: Observation) -> Array:
    return fit.eps * (fit.terms + 2) * fit.top


def _is_the_mean(fit: Observation) -> Evidence:
    """The fitted mean is that of the rows."""
    return compare("mean", fit.mean, Quantity(fit.data_mean, _mean_error(fit)))


def fitted_mean(function: str, single: Experiment) -> Law:
    return Law(f"{function}.mean", single, _is_the_mean, [has.mean], minor=True)


# The score of new rows, which adds up a term for each.

SCORE = Convention(
    "score",
    ("mean", "sum", "-mean", "-sum"),
    "How the `score` of new rows adds up their terms, and its sign.",
)


def _factors(rows: int) -> dict[str, float]:
    return {"mean": 1 / rows, "sum": 1, "-mean": -1 / rows, "-sum": -1}


def score_probe(terms: Callable[[Any], Quantity]) -> Callable[[Subject, list[Any]], Values]:
    def probe(subject: Subject, fits: list[Any]) -> Values:
        total, factors = terms(fits[0]).value.sum(), _factors(len(fits[0].X_new))
        return {"score": min(factors, key=lambda name: abs(fits[0].score - factors[name] * total))}

    return lambda subject, fits: probe(subject, fits) if "score" in fits[0] else {}


# Densities.


@dataclass(frozen=True)
class ByInverse(Numbers):
    """It takes the inverse of a covariance. Where there is none, the other outputs are still judged."""

    def shaped(self, name: str, value: Any, sizes: Sizes) -> Any:
        if value.shape == () and value.dtype.kind == "f" and np.isnan(value):
            value = np.full(self.expected_shape(value, sizes), np.nan)
        return super().shaped(name, value, sizes)


def density_fields(*parameters: str) -> dict[str, Numbers]:
    return {
        "new_log_densities": ByInverse("new", about="of `X_new`", answers="X_new", follows=parameters),
        "score": ByInverse(about="the log-likelihood of `X_new`", answers="X_new", follows=parameters),
    }


PRECISION = ByInverse("d d", about="the inverse of the model's covariance")
DENSITY = has.new_log_densities | has.score


def without_inverses(fit: Observation, outputs: Values) -> Values:
    """For comparing two subjects, whose rounding an inverse magnifies."""
    return {name: value for name, value in outputs.items() if not isinstance(fit.fields[name], ByInverse)}


class Scored(Observation):
    """Of a model that can rate new rows."""

    def _tidy(self) -> None:
        """Failed inverses stay only among what was `returned`, for the law that knows whether one exists."""
        for name, value in list(self.outputs.items()):
            if isinstance(self.fields[name], ByInverse) and not np.isfinite(value).all():
                del self.outputs[name]

    def as_score(self, terms: Quantity) -> Quantity:
        rows = len(terms.value)
        total = (terms + Quantity(0, self.eps * rows * np.abs(terms.value))).sum()
        return total * _factors(rows)[self.conventions.get("score", "mean")]


def if_returned(fit: Observation, name: str, expected: Callable[[], Quantity]) -> Findings:
    if name in fit.outputs:
        yield compare(name, fit.outputs[name], expected())
    elif name in fit.returned:
        yield exactly(name, "an exception, NaN or infinity", "finite numbers", False)


def same_densities(fit: Scored, log_densities: Callable[[], Quantity]) -> Findings:
    yield from if_returned(fit, "new_log_densities", log_densities)
    yield from if_returned(fit, "score", lambda: fit.as_score(log_densities()))


class Gaussian:
    """N(the data's mean, covariance), where the covariance is no less than diag(noise).

    Woodbury's formula divides by the noise twice, so errors grow with the square of each variance over it.
    """

    def __init__(self, fit: Scored, covariance: Array, noise: Array) -> None:
        self.fit, self.covariance, self.noise = fit, covariance, noise
        condition = (np.diag(covariance) / noise).sum() if noise.min() > 0 else np.inf
        self.error = fit.eps * condition
        if not LIMIT * self.error * condition < 0.1:
            raise Undecided("the model is too near singular for its densities to be known")

    @cached_property
    def precision(self) -> Quantity:
        A, roots = gmm.whiteners(self.covariance[None])[0], np.sqrt(self.noise)
        return Quantity(A.T @ A, self.error / np.outer(roots, roots))

    def new_log_densities(self) -> Quantity:
        fit, P = self.fit, self.precision
        Z = fit.centered(fit.X_new.astype(float))
        values = gmm.log_densities(Z, gmm.Mixture(np.ones(1), np.zeros((1, fit.d)), self.covariance[None]))
        shift, deviations = _mean_error(fit) + fit.eps * np.abs(Z), np.sqrt(np.diag(self.covariance))
        of_the_mean = ((np.abs(Z) + LIMIT * shift) @ np.abs(P.value) * shift).sum(axis=1)
        of_the_inverse = (np.abs(Z) @ P.error * np.abs(Z)).sum(axis=1) + deviations @ P.error @ deviations
        of_the_logarithms = fit.eps * (np.abs(np.log(deviations)).sum() + np.abs(values))
        return Quantity(values, of_the_mean + of_the_inverse + of_the_logarithms)

    def held_to(self) -> Findings:
        """The precision, the log-densities and the score."""
        yield from if_returned(self.fit, "precision", lambda: self.precision)
        yield from same_densities(self.fit, self.new_log_densities)
