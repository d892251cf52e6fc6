"""Why a mutant survives: a glob on its name, whether it is still correct, and the reason. Model-labelled."""

_LATER = "The loop stops later, or only at its cap."
_START = "It starts from somewhere else."
_CONVENTION = "It follows another convention that the probes detect: a mean, or a squared Ward height."
_FIXED_POINTS = "Another step with the same fixed points; the sources are still recovered."
_ROUNDING = "Sums are taken about another row, or in another scale, which changes only rounding."
_LOOSER = "ICA stops once one source has settled, and the others are by then within the law's crosstalk."
_SELECTION = "Restarts compete on the likelihood after an earlier step, which is too rarely a worse choice."

EXPLANATIONS = [
    ("*: break -> pass", True, _LATER),
    ("kmeans.lloyd:*: labels == previous -> *", True, _LATER),
    ("*.em:*: tol * len(X) -> *", True, _LATER),
    ("gmm.em:*: trace[-1] - trace[-2] -> *", True, _LATER),
    ("ica.fastica:*: 1 - np.abs(*", True, _LATER),
    ("ica.fastica:*: 1 -> 2", True, _LATER),
    ("ica.fastica:*: (W ? previous).sum -> *", True, _LATER),
    ("ica.fastica:*: W ? previous -> W", True, _LATER),
    (
        "ica.fastica:*: axis=1 -> axis=0",
        True,
        "The stopping test measures the columns' turn instead of the rows'.",
    ),
    ("kmeans.plus_plus:*", True, _START),
    ("factor_analysis.fit:*", True, _START),
    ("*.sum -> *(Z, gaussian).mean", True, _CONVENTION),
    ("gmm.normalize:*(total)).mean", True, _CONVENTION),
    ("linkage.agglomerate:*: np.sqrt -> np.abs", True, _CONVENTION),
    ("gmm.m_step:*: r.argmax -> r.argmin", True, _ROUNDING),
    ("gmm.whiteners:*: np.sqrt -> np.abs", True, _ROUNDING),
    ("ica.fastica_step:*", True, _FIXED_POINTS),
    ("ica.logistic_gradient:*: 2 -> 3", True, "Another source density; the sources are still recovered."),
    (
        "ica.logistic_gradient:*inv(W.T)",
        False,
        "A sign in the gradient is wrong, yet the sources are recovered.",
    ),
    ("ica.*.min -> *.max", False, _LOOSER),
    ("ica.*.max -> *.min", False, _LOOSER),
    ("gmm.fit:*", False, _SELECTION),
]
