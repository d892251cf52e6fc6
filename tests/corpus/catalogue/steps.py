"""Mistakes in single steps of k-means and of EM."""

from .fault import Fault

_CENTERING = "X -= X[0].copy()\n    "
_JOINT = "joint = _log_joint(X, weights, means, covariances)"


def _fault(name, mistake, old, new, hints=""):
    return Fault(name, mistake, ((old, new),), hints=hints, base=f"{name.partition('_')[0]}_steps")


def _overwriting(function, line):
    edit = line, _CENTERING + line
    return _fault(f"{function}/input-overwritten", "Shifts the caller's array.", *edit, "works_in_place")


FAULTS = [
    _fault(
        "kmeans_assign/city-block",
        "Assigns by city-block distance.",
        "((X[:, None] - centers) ** 2)",
        "abs(X[:, None] - centers)",
        "city_block_assignment",
    ),
    _fault(
        "kmeans_assign/one-column",
        "Drops the axis of a single column.",
        "X[:, None] - centers",
        "X.squeeze()[:, None] - centers.squeeze()",
    ),
    _overwriting("kmeans_assign", "X = np.array(X, dtype=float)"),
    _fault(
        "kmeans_update/median",
        "Takes medians.",
        "rows.mean(axis=0)",
        "np.median(rows, axis=0)",
        "centers_are_medians",
    ),
    _fault("kmeans_update/last-cluster-left", "Never updates the last center.", "range(k)", "range(k - 1)"),
    _fault("kmeans_update/empty-cluster-nan", "Averages no rows.", "if len(rows)", "if k", "empty_cluster"),
    _overwriting("kmeans_update", "centers = np.zeros"),
    _fault(
        "gmm_e_step/weights-left-out",
        "Takes all components as equally likely.",
        _JOINT,
        f"{_JOINT} - np.log(weights)",
        "weights_left_out",
    ),
    _fault("gmm_e_step/wrong-axis", "Normalizes over the rows.", "axis=1, keepdims", "axis=0, keepdims"),
    _fault(
        "gmm_e_step/logarithm-twice", "Takes the logarithm of log-densities.", "exp(joint - ", "log(joint - "
    ),
    _overwriting("gmm_e_step", _JOINT),
    _fault(
        "gmm_m_step/divided-by-all-rows",
        "Divides each scatter by m.",
        "counts[:, None, None]",
        "len(X)",
        "covariance_divisor",
    ),
    _fault("gmm_m_step/large-ridge", "Adds too much to pass for a ridge.", "1e-6", "1e-2"),
    _fault(
        "gmm_m_step/ridge-everywhere", "Adds the ridge off the diagonal.", "1e-6 * np.eye(X.shape[1])", "1e-4"
    ),
    _fault(
        "gmm_m_step/square-roots", "Takes the root of each entry.", "np.array(scatters)", "np.sqrt(scatters)"
    ),
    _overwriting("gmm_m_step", "counts = responsibilities"),
    _fault(
        "gmm_log_likelihood/no-constant",
        "Leaves out the constant.",
        "X.shape[1] * np.log(2 * np.pi) / 2 + ",
        "",
        "constant_term",
    ),
    _fault(
        "gmm_log_likelihood/logarithm-twice",
        "Takes the logarithm of log-densities.",
        "return logsumexp(_log_joint(X, weights, means, covariances), axis=1)",
        "return np.log(_log_joint(X, weights, means, covariances).sum(axis=1))",
    ),
    _overwriting("gmm_log_likelihood", "return logsumexp("),
]
