"""Mistakes in ICA."""

from .fault import Fault

FAULTS = [
    Fault(
        "ica/whitens-uncentered-data",
        "Never subtracts the mean.",
        (("    centered = X - X[0]\n    centered -= centered.mean(axis=0)\n", "    centered = X\n"),),
        hints="uncentered",
    ),
    Fault(
        "ica/unmixing-transposed",
        "Returns the unmixing matrix transposed, which keeps its shape when k = d.",
        (('"unmixing": unmixing', '"unmixing": unmixing.T if k == X.shape[1] else unmixing'),),
        hints="unmixing_transposed",
    ),
    Fault(
        "ica/only-whitens",
        "Whitens the data and never rotates it.",
        (("_rotation(centered @ whitening.T, rng)", "np.eye(k)"),),
        hints="only_whitens",
    ),
    Fault(
        "ica/same-source-twice",
        "Multiplies each axis by the sign of its first entry, which can be 0 on axis-aligned data.",
        (("axes, spreads = Vt[:k],", "axes, spreads = Vt[:k] * np.sign(Vt[:k, :1]),"),),
        hints="same_source_twice",
    ),
    Fault(
        "ica/nan-on-constant-first-column",
        "Orients the leading axis by x / |x| of its first entry, NaN if that column is constant.",
        (("    axes, spreads =", "    Vt[0] *= Vt[0, 0] / abs(Vt[0, 0])\n    axes, spreads ="),),
        hints="constant_column",
    ),
    Fault(
        "ica/no-decorrelation",
        "Only normalizes the rows, so several can find the same source.",
        (
            (
                "W = _decorrelate(g.T @ white / m - slopes[:, None] * W)",
                "W = g.T @ white / m - slopes[:, None] * W\n"
                "        W /= np.linalg.norm(W, axis=1, keepdims=True)",
            ),
        ),
        hints="same_source_twice",
    ),
    Fault(
        "ica/stops-after-one-step",
        "The stopping test has the wrong sense, so the first step is the last.",
        ((".min() < 1e-10", ".min() > 1e-10"),),
    ),
    Fault(
        "ica/stops-when-one-source-settles",
        "Stops as soon as any one row has stopped turning, instead of all.",
        ((".min() < 1e-10", ".max() < 1e-10"),),
    ),
    Fault(
        "ica/stops-after-three-steps",
        "Takes three steps at most.",
        (("range(200)", "range(3)"),),
    ),
    Fault(
        "ica/only-whitens-two-sources",
        "Leaves out the rotation when k = 2.",
        (("whitening.T, rng)", "whitening.T, rng) if k > 2 else np.eye(k)"),),
        hints="only_whitens",
    ),
    Fault(
        "ica/heavy-tails-only",
        "Takes a constant for the mean slope of tanh, so every step seeks heavy tails.",
        (("(1 - g**2).mean(axis=0)", "np.full(k, 0.8)"),),
    ),
    Fault(
        "ica/heavy-tails-only-and-nearly-white",
        "The same with a ridge in the whitening, which correlates its sources as a likelihood does.",
        (
            ("(1 - g**2).mean(axis=0)", "np.full(k, 0.8)"),
            ("s[:k] / np.sqrt(len(X))", "(s[:k] + s[0] / 50) / np.sqrt(len(X))"),
        ),
    ),
    Fault(
        "ica/mixing-drops-small-columns",
        "When k < d, sets to 0 the mixing of a column that is under a tenth of the largest.",
        (
            (
                "    sources =",
                "    mixing[X.std(axis=0) < X.std(axis=0).max() / 10] *= k == X.shape[1]\n    sources =",
            ),
        ),
    ),
    Fault(
        "ica/rotation-transposed",
        "Applies the rotation transposed.",
        (("    return W\n", "    return W.T\n"),),
    ),
    Fault(
        "ica/mixing-is-transpose",
        "Takes the transpose of the unmixing matrix for its inverse.",
        (("(axes.T * spreads) @ rotation.T", "unmixing.T"),),
        hints="mixing_is_the_transpose",
    ),
    Fault(
        "ica/unmixing-constant-factor",
        "The unmixing matrix is too small by a factor of root m for the sources.",
        (('"unmixing": unmixing', '"unmixing": unmixing / np.sqrt(len(X))'),),
        hints="sources_rescaled constant_factor",
    ),
    Fault(
        "ica/seed-ignored",
        "Draws from a fresh generator whatever the seed.",
        (("np.random if seed is None else np.random.default_rng(seed)", "np.random.default_rng()"),),
    ),
    Fault(
        "ica/input-overwritten",
        "Shifts the caller's array in place.",
        (("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)\n    X -= X[0].copy()"),),
        hints="works_in_place",
    ),
]
