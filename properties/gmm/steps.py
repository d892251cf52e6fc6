"""The steps of EM for a mixture as functions of their own, and the loop around them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.common import well_behaved
from unsupcheck.properties.conventions import OBJECTIVE, Convention
from unsupcheck.properties.evidence import Findings, Undecided, compare
from unsupcheck.properties.fields import DATA, Choice, Edit, Numbers
from unsupcheck.properties.fit import MOST_RIDGE
from unsupcheck.properties.function import BARE, ONE_COLUMN, Function, Probe
from unsupcheck.properties.gmm import FUNCTION as WHOLE
from unsupcheck.properties.gmm import NAMES, default_start, laws, resized
from unsupcheck.properties.gmm.model import EMPTY, Estimate, MixtureFit
from unsupcheck.properties.law import Experiment, Subject, assuming, law
from unsupcheck.properties.likelihood import likelihood_conventions
from unsupcheck.properties.mistake import MISBEHAVIOR, instead, mistake, works_in_place
from unsupcheck.properties.names import Names
from unsupcheck.properties.probes import sample
from unsupcheck.properties.quantity import allowance
from unsupcheck.properties.stepwise import MATRIX, ROLES, Calling, Layout, Role, StepCall, Stepwise

_UNDERFLOW = -680  # a log-density under which a float loses digits
_PARAMETERS = {name: WHOLE.outputs[name] for name in gmm.Mixture._fields}
_TYPE = {"covariance_type": Choice(gmm.COVARIANCE_TYPES, (), "covariance_types", about="each is a variant")}
_TYPES = Convention(
    "covariance_types", gmm.COVARIANCE_TYPES, "A list of those to try, in place of all.", False, several=True
)


def _probe(m: int, d: int, k: int) -> Values:
    """Components that overlap and differ in every parameter, so that each has its effect."""
    X, growing = 2 * sample(m, d), np.arange(1.0, k + 1)
    start = default_start({"X": X, "k": k})
    covariances = (start["covariances"] + np.cov(X.T) + 2) * growing[:, None, None] / 6
    mixture = gmm.Mixture(growing[::-1] / growing.sum(), start["means"], covariances)
    return {"X": X, "k": k, **mixture._asdict(), "responsibilities": gmm.e_step(X, mixture)}


def _samples() -> list[Values]:
    return [_probe(47, 3, 2), _probe(41, 2, 3)]


def _mixture(values: Values, kind: str) -> gmm.Mixture:
    weights, means, covariances = (values[name] for name in _PARAMETERS)
    return gmm.Mixture(weights, means, gmm.constrain(covariances, weights, kind))


class MixtureStep(StepCall, MixtureFit):
    def under(self, ridge: float) -> Self:
        """The same call, as if that ridge were declared."""
        conventions = {**self.conventions, "ridge": ridge}
        step = type(self)(self.fields, self.arguments, conventions, self.controls, raw=self.raw)
        step.accept(self.returned)
        return step


# The two functions of a given mixture.


class Evaluation(MixtureStep):
    @cached_property
    def mixture(self) -> gmm.Mixture:
        """With the ridge that code may add before it inverts a covariance."""
        weights, means, covariances = (np.asarray(self.arguments[name], dtype=float) for name in _PARAMETERS)
        return gmm.Mixture(weights, means, covariances + self.ridge * np.eye(self.d))

    def implied(self, name: str) -> Any:
        result = "responsibilities" if self.fields[BARE].by_row else "log_likelihood"
        return {"k": len(self.arguments["weights"]), result: self.outputs.get(BARE)}.get(name)

    @property
    def underflows(self) -> bool:
        return bool(gmm.log_joint(self.X, self.mixture).max(axis=1).min() < _UNDERFLOW)

    def _trouble(self, cutoff: float) -> str | None:
        if self.singular(self.mixture.covariances, cutoff):
            return "a singular covariance"
        return None if within_reach(self) else "a row that is far from every mean"


def within_reach(step: Evaluation) -> bool:
    """No row is so far from every mean that its density underflows, or else the data is extreme. The
    textbook's formula takes no logarithms, so it is only fragile there."""
    return not (step.raw and step.underflows)


def _with_mixture(draw: Draw) -> Values:
    X, k = laws.data_and_k(draw)
    return {"X": X, **laws.start(draw, X, k, narrow=0.5 * bool(draw.stress))}


evaluating = Experiment("step", _with_mixture, grows=True, stressed=0.25)


@law("gmm_e_step.posterior", on=evaluating)
@assuming(within_reach)
def posterior(step: Evaluation) -> Findings:
    """Each row's responsibilities are its weighted densities, divided by their sum."""
    yield compare("responsibilities", step.responsibilities, step.at_end.all_rows.responsibilities)


@law("gmm_log_likelihood.matches-definition", on=evaluating)
@assuming(within_reach)
def matches_definition(step: Evaluation) -> Findings:
    """It is the sum, or the mean, of the logarithm of each row's density under the mixture."""
    yield compare("log-likelihood", step.total_likelihood, step.L)


@mistake(MISBEHAVIOR)
def densities_underflow(step: Evaluation) -> bool:
    """the densities underflow to 0 far from every mean. Subtract the largest log-density first."""
    return step.underflows


def _sum_or_mean(subject: Subject, steps: list[Evaluation]) -> Values:
    return likelihood_conventions(steps[0], steps[0].at_end.likelihood, []) if steps else {}


def _ridge(error: Callable[[Any], Array]) -> Probe:
    """A ridge is assumed only if it accounts for nearly all of the `error`, which grows in step with it."""

    def detect(subject: Subject, steps: list[Any]) -> Values:
        for step in steps[:1]:
            plain, most = (error(step.under(ridge)) for ridge in (0.0, MOST_RIDGE))
            ridge = float(f"{MOST_RIDGE * np.sum(plain * (plain - most)) / np.sum((plain - most) ** 2):.3g}")
            if 0 < ridge <= MOST_RIDGE and instead(
                0.0, np.abs(error(step.under(ridge))).max(), np.abs(plain).max()
            ):
                return {"ridge": ridge}
        return {"ridge": 0.0}

    return detect


E_STEP = Function(
    "gmm_e_step",
    arguments={"X": DATA, **_PARAMETERS},
    controls=_TYPE,
    outputs={BARE: Numbers("m k", about="each row's responsibilities")},
    quantities={"responsibilities": Numbers("m k")},
    observation=Evaluation,
    samples=_samples,
    probes=[_ridge(lambda step: step.responsibilities - gmm.e_step(step.X, step.mixture))],
    conventions=[WHOLE.all_conventions["ridge"], _TYPES, ONE_COLUMN],
    refusals="a singular covariance; a row that is far from every mean",
    names=Names("^(do|run|gmm|em)?e(step)?(gmm)?$|expect|responsib|posterior|gamma", on_request=True),
    laws=[*well_behaved("gmm_e_step", evaluating), posterior],
    mistakes=[
        densities_underflow,
        *(m for m in WHOLE.mistakes if "responsibilities" in m.of),
        works_in_place,
    ],
    conform=lambda values: values | _mixture(values, values.get("covariance_type", "full"))._asdict(),
    resized=resized,
    part_of="gmm",
)
LOG_LIKELIHOOD = replace(
    E_STEP,
    name="gmm_log_likelihood",
    outputs={BARE: WHOLE.outputs["log_likelihood"]},
    probes=[
        _sum_or_mean,
        _ridge(lambda step: step.total_likelihood - gmm.log_likelihood(step.X, step.mixture)),
    ],
    conventions=[*E_STEP.conventions, OBJECTIVE],
    names=Names("loglik|loglh|^ll$", on_request=True),
    laws=[*well_behaved("gmm_log_likelihood", evaluating), matches_definition],
    mistakes=[densities_underflow, *(m for m in WHOLE.mistakes if "log-likelihood" in m.of), works_in_place],
)


# The M-step.


class Maximization(MixtureStep):
    def implied(self, name: str) -> Any:
        return self.arguments["responsibilities"].shape[1] if name == "k" else None

    @cached_property
    def expected(self) -> Estimate:
        return self.estimate(self.rounded(self.responsibilities))

    def _trouble(self, cutoff: float) -> str | None:
        if not rows_for_each(self):
            return "an empty component"
        return "a singular covariance" if self.singular(self.expected.covariances.value, cutoff) else None


@dataclass(frozen=True)
class Responsibilities(Numbers):
    """Each row sums to 1."""

    def keeping(self, value: Array, size: str, kept: Labels) -> Array:
        shares = super().keeping(value, size, kept)
        return _summing_to_one(shares + ~shares.any(axis=1, keepdims=True)) if size == "k" else shares

    def plainer(self) -> Iterator[Edit]:
        yield lambda shares: _summing_to_one((10 * shares).round() + (shares == shares.max(axis=1)[:, None]))
        yield lambda shares: np.eye(shares.shape[1])[shares.argmax(axis=1)]


def _summing_to_one(shares: Array) -> Array:
    return shares / shares.sum(axis=1, keepdims=True)


def _with_responsibilities(draw: Draw) -> Values:
    """From nearly even to nearly hard."""
    X, k = laws.data_and_k(draw)
    return {"X": X, "responsibilities": _summing_to_one(draw.rng.random((len(X), k)) ** draw.pick((1, 3, 9)))}


maximizing = Experiment("step", _with_responsibilities, grows=True, stressed=0.25)


def rows_for_each(step: Maximization) -> bool:
    """Each component has rows. Code may restart or drop one that has none."""
    return bool(step.responsibilities.sum(axis=0).min() >= EMPTY)


@law("gmm_m_step.weighted-moments", on=maximizing)
@assuming(rows_for_each)
def weighted_moments(step: Maximization) -> Findings:
    """Each component gets its share of the responsibilities, and the mean and the covariance of the rows as
    weighted by them, plus the ridge."""
    weights, means, covariances = step.expected
    if "weights" in step:
        yield compare("weights", step.weights, weights)
    if "means" in step:
        yield compare("means", step.means, means)
    if "covariances" in step and not step.singular(covariances.value):
        floored = step.singular(covariances.value - MOST_RIDGE * np.eye(step.d))
        yield compare("covariances", step.covariances, covariances, allow=a_floor(step) if floored else None)


@allowance
def a_floor(step: Maximization) -> float:
    """Code that adds no ridge may instead raise a variance that falls under a small floor."""
    return MOST_RIDGE * (step.ridge == 0)


@mistake("covariances")
def covariance_divisor(step: Maximization) -> list[Array]:
    """a covariance is not divided by its component's total responsibility."""
    counts = step.responsibilities.sum(axis=0)[:, None, None]
    return [step.expected.covariances.value * counts / divisor for divisor in (step.m, counts - 1, 1)]


M_STEP = replace(
    E_STEP,
    name="gmm_m_step",
    arguments={
        "X": DATA,
        "responsibilities": Responsibilities("m k", about="each row's shares, which sum to 1"),
    },
    outputs=_PARAMETERS,
    observation=Maximization,
    probes=[_ridge(lambda step: step.covariances - step.expected.covariances.value)],
    refusals="an empty component; a singular covariance",
    names=Names(
        "^(do|run|gmm|em)?m(step)?(gmm)?$|maximi[sz]|^(update|estimate)(params|parameters)$", on_request=True
    ),
    laws=[*well_behaved("gmm_m_step", maximizing), weighted_moments],
    mistakes=[covariance_divisor, works_in_place],
    conform=lambda values: values,
)


_SETTLED = 1e-3  # the gain a row at which the loop ends


def _em(e_step: Calling, m_step: Calling, call: Values) -> Values:
    X, mixture, before = call["X"], gmm.Mixture(**call["init"]), -np.inf
    for _ in range(call["max_iter"]):
        given = e_step({"X": X, **mixture._asdict()})
        if not within_reach(given):
            raise Undecided("a row is so far from every mean that its density underflows")
        mixture = m_step({"X": X, "responsibilities": given.responsibilities}).mixture
        if abs((now := gmm.log_likelihood(X, given.mixture)) - before) < _SETTLED * len(X):
            break
        before = now
    return mixture._asdict()


def _reference(step: str, probe: Values, kind: str) -> Values:
    X, kind = probe["X"], kind or "full"
    if step == M_STEP.name:
        return gmm.m_step(X, probe["responsibilities"], kind)._asdict()
    shares, total = gmm.normalize(gmm.log_joint(X, _mixture(probe, kind)))
    return {"responsibilities": shares} if step == E_STEP.name else {"log_likelihood": total}


_DIAGONALS, _EYE = "np.einsum('kii->ki', {})", "np.eye(X.shape[1])"
_COVARIANCES = [
    Layout(kind="full"),
    Layout("list({})", "", kind="full"),
    Layout("np.moveaxis({}, 0, 2)", "np.moveaxis({}, 2, 0)", kind="full"),
    Layout(f"{_DIAGONALS}.copy()", f"np.array({{}})[:, None] * {_EYE}", kind="diag"),
    Layout("{}[:, 0, 0]", f"np.reshape({{}}, (k, 1, 1)) * {_EYE}", kind="spherical"),
    Layout("{}[0]", "np.array([{}] * k)", kind="tied"),
    Layout(f"{_DIAGONALS} ** 0.5", f"np.square({{}})[:, None] * {_EYE}", "deviations", "diag"),
    Layout("{}[:, 0, 0] ** 0.5", f"np.reshape({{}}, (k, 1, 1)) ** 2 * {_EYE}", "deviations", "spherical"),
    *(Layout(kind=kind) for kind in gmm.COVARIANCE_TYPES[1:]),
    Layout("np.linalg.inv({})", "np.linalg.inv({})", "inverses", "full"),
    Layout("np.linalg.cholesky({})", "np.einsum('kij,klj->kil', {0}, {0})", "factors", "full"),
]
_LOGARITHMS = Layout("np.log({})", "np.exp({})", "logarithms")
_OLD = "(init|initial|old|prev|previous)?"

STEPWISE = Stepwise(
    [M_STEP, E_STEP, LOG_LIKELIHOOD],
    (E_STEP.name, M_STEP.name),
    _em,
    outputs=list(_PARAMETERS),
    # A ridge within the densities makes the step another than the textbook's.
    conventions=lambda evaluating: {"approximate": True} if evaluating.get("ridge") else {},
    roles=ROLES
    | {
        "weights": Role(
            f"{_OLD}({NAMES.outputs['weights'].names}|p|a|pk|tau|lambdas?|probs?|.*(prior|mix).*)k?",
            [Layout("{}", "np.ravel({})"), Layout("{}[:, None]", ""), Layout("{}[None]", ""), _LOGARITHMS],
            stand_in="np.full(k, 1 / k)",
        ),
        "means": Role(
            f"{_OLD}({NAMES.outputs['means'].names}|m|u)k?",
            [
                *MATRIX,
                Layout("{}[:, :, None]", "np.squeeze({}, 2)"),
                Layout("{}[:, 0]", "np.c_[{}]", flat=True),
            ],
            stand_in="X[np.arange(k) % len(X)] + 0.0",
        ),
        "covariances": Role(
            f"{_OLD}({NAMES.outputs['covariances'].names}|s|c|sigs?|sigma2|var(iance)?s?|stds?|sds?)k?",
            _COVARIANCES,
            stand_in=f"np.array([{_EYE}] * k)",
        ),
        "responsibilities": Role(
            "(resp|responsibilit|post|gamm?a|member).*|[rwgzqhtp]|weights|rnk|tau|probs?",
            [*MATRIX, _LOGARITHMS],
            stand_in="np.zeros((len(X), k))",
        ),
        "log_likelihood": Role(
            "",
            [
                Layout("", "np.sum({})"),
                Layout("", "len(X) * np.sum({})"),
                Layout("", "-np.sum({})", "a loss"),
            ],
        ),
        "ridge": Role(f"{NAMES.arguments['ridge']}|min(var|variance|covar)|jitter", stand_in="0.0"),
    },
    gives={E_STEP.name: "responsibilities", LOG_LIKELIHOOD.name: "log_likelihood"},
    probe=_probe,
    reference=_reference,
    sizes={"weights": "len(weights)", "responsibilities": "responsibilities.shape[1]"},
)
