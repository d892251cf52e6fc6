"""Mistakes in k-means++ seeding, alone and inside a k-means that promises it."""

from .fault import Fault

_PROMISED = (
    "import numpy as np\n",
    'import numpy as np\n\nCONVENTIONS = {"kmeans": {"seeding": "k-means++"}}\n',
)
_ODDS, _NEAREST = "odds = weights * nearest if", "np.minimum(nearest, ((X - centers[-1]) ** 2).sum(axis=1))"
_WRONG_ODDS = {
    "uniform": (
        "Draws each row that is not yet a center alike.",
        _ODDS,
        "odds = weights * (nearest > 0) if",
        "",
    ),
    "unsquared": ("The odds are distances.", _ODDS, "odds = weights * nearest**0.5 if", "unsquared_odds"),
    "farthest": (
        "Takes the farthest row.",
        _ODDS,
        "odds = 1.0 * (nearest == nearest.max()) if",
        "farthest_row",
    ),
    "last-center-only": (
        "Measures from the last center instead of the nearest.",
        _NEAREST,
        "((X - centers[-1]) ** 2).sum(axis=1)",
        "",
    ),
    "weights-ignored": (
        "Leaves the weights out of the draws.",
        "nearest = np.minimum(",
        "weights = np.ones(len(X))\n        nearest = np.minimum(",
        "",
    ),
}

FAULTS = [
    *(
        Fault(f"kmeans_plus_plus/{name}", mistake, ((old, new),), hints=hints)
        for name, (mistake, old, new, hints) in _WRONG_ODDS.items()
    ),
    *(
        Fault(f"kmeans/seeding-{name}", mistake, (_PROMISED, (old, new)))
        for name, (mistake, old, new, _) in _WRONG_ODDS.items()
    ),
    Fault(
        "kmeans_plus_plus/first-2000-rows",
        "Draws from the first 2,000 rows only.",
        (
            ("X = np.array(X, dtype=float)", "X = np.array(X, dtype=float)[:2000]"),
            ("else sample_weight", "else sample_weight[:2000]"),
        ),
    ),
    Fault(
        "kmeans_plus_plus/first-row-first",
        "Always begins with the first row.",
        (
            (
                "X[rng.choice(len(X), p=odds / odds.sum())]",
                "X[rng.choice(len(X), p=odds / odds.sum()) * bool(centers)]",
            ),
        ),
    ),
    Fault(
        "kmeans_plus_plus/left-centered",
        "Centers the data in place, and returns rows of that.",
        (("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)\n    X -= X.mean(axis=0)"),),
        hints="works_in_place",
    ),
    Fault(
        "kmeans_plus_plus/seed-ignored",
        "Draws from the global generator whatever the seed.",
        (("np.random if seed is None else np.random.default_rng(seed)", "np.random"),),
    ),
    Fault(
        "kmeans_plus_plus/odds-sum-to-zero",
        "Divides 0 by 0 for the odds of the center after the last.",
        (
            (
                "odds = weights * nearest if nearest.any() else weights",
                "odds = weights * nearest\n        assert odds.any()",
            ),
        ),
    ),
]
