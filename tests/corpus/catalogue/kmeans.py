"""Mistakes in k-means."""

from .fault import Fault

FAULTS = [
    Fault(
        "kmeans/means-skip-the-first-row",
        "The loop that sums each cluster starts at row 1.",
        (("(labels == j) & (weights > 0)", "(labels == j) & (weights > 0) & (np.arange(len(X)) > 0)"),),
    ),
    Fault(
        "kmeans/unsquared-inertia",
        "Reports the sum of distances instead of squared distances.",
        (("weights @ errors", "weights @ np.sqrt(errors)"),),
        hints="unsquared_inertia",
    ),
    Fault(
        "kmeans/inertia-is-movement",
        "Reports the centers' last movement as the error.",
        (("weights @ errors", "shift"),),
        hints="inertia_is_movement",
    ),
    Fault(
        "kmeans/empty-cluster-nan",
        "The center of an empty cluster is the mean of nothing.",
        (
            (
                "centers[j] = rows[0] + mass @ (rows - rows[0]) / mass.sum()",
                "centers[j] = rows[0] + mass @ (rows - rows[0]) / mass.sum()\n"
                "        else:\n"
                "            centers[j] = np.nan",
            ),
        ),
        hints="empty_cluster",
    ),
    Fault(
        "kmeans/empty-cluster-crash",
        "Starts from random rows, and takes the first row of a cluster that is empty.",
        (
            ("if members.any():", "if members.size:"),
            (
                "weights * nearest if (weights * nearest).any() else weights",
                "odds * (np.arange(len(X)) != row)",
            ),
            (
                "centers.append(X[rng.choice(len(X), p=odds / odds.sum())])",
                "centers.append(X[row := rng.choice(len(X), p=odds / odds.sum())])",
            ),
        ),
        hints="empty_cluster duplicates",
    ),
    Fault(
        "kmeans/empty-cluster-endless-loop",
        "Reassigns until no cluster is empty, without moving any center.",
        (
            (
                "        if members.any():",
                "        while not (labels == j).any():\n"
                "            labels = _assign(X, previous)\n"
                "        if members.any():",
            ),
        ),
        hints="empty_cluster",
    ),
    Fault(
        "kmeans/far-start-infinite-center",
        "Moves a center that attracts no row by its offset over a count of zero.",
        (
            (
                "centers[j] = rows[0] + mass @ (rows - rows[0]) / mass.sum()",
                "centers[j] = rows[0] + mass @ (rows - rows[0]) / mass.sum()\n"
                "        else:\n"
                "            centers[j] += (X.mean(axis=0) - previous[j]) / members.sum()",
            ),
        ),
        hints="empty_cluster",
    ),
    Fault(
        "kmeans/labels-predate-moved-center",
        "Stops on repeated labels even though an empty center has just been moved.",
        (
            (
                "    centers = previous.copy()\n",
                "    centers, labels = previous.copy(), labels.copy()\n"
                "    farthest = np.argsort(-((X - previous[labels]) ** 2).sum(axis=1))\n"
                "    for j, row in zip(np.setdiff1d(np.arange(len(centers)), labels), farthest):\n"
                "        labels[row] = j\n",
            ),
            ("n_iter = 0", "n_iter, before = 0, None"),
            ("previous, before = centers, labels", "previous, older, before = centers, before, labels"),
            (
                "        labels = _assign(X, centers)\n        shift",
                "        if np.array_equal(before, older):\n"
                "            break\n"
                "        labels = _assign(X, centers)\n"
                "        shift",
            ),
            ("np.array_equal(labels, before) or ", ""),
        ),
    ),
    Fault(
        "kmeans/absolute-tolerance",
        "Stops once the centers move less than 1e-4, whatever the units.",
        (("shift <= threshold", "np.sqrt(shift) < 1e-4"),),
        expected="fragile",
        hints="absolute_constant",
    ),
    Fault(
        "kmeans/position-dependent-tolerance",
        "Stops by allclose, whose tolerance grows with the distance from the origin.",
        (("shift <= threshold", "np.allclose(centers, previous)"),),
        expected="fragile",
        hints="far_from_the_origin",
    ),
    Fault(
        "kmeans/predict-expands-squares",
        "Predicts from |c|^2 - 2 x.c, which cancels far from the origin.",
        (
            (
                '_assign(X_new, best["centers"])',
                '((best["centers"] ** 2).sum(axis=1) - 2 * X_new @ best["centers"].T).argmin(axis=1)',
            ),
        ),
        expected="fragile",
        hints="far_from_the_origin",
    ),
    Fault(
        "kmeans/expands-squares-past-1200-rows",
        "Switches to |c|^2 - 2 x.c on more than 1,200 rows.",
        (
            (
                "return _squared_distances(X, centers).argmin(axis=1)",
                "if len(X) > 1200:\n"
                "        return ((centers**2).sum(axis=1) - 2 * X @ centers.T).argmin(axis=1)\n"
                "    return _squared_distances(X, centers).argmin(axis=1)",
            ),
        ),
        expected="fragile",
        hints="far_from_the_origin many_rows",
    ),
    Fault(
        "kmeans/integer-centers",
        "Keeps the centers in the data's dtype, so integer data truncates them.",
        (("X = np.array(X, dtype=float)", "X = np.array(X)"),),
        hints="integer_dtype",
    ),
    Fault(
        "kmeans/two-features-assumed",
        "Assigns rows by their first two columns.",
        (("((X - center) ** 2).sum(axis=1)", "((X - center)[:, :2] ** 2).sum(axis=1)"),),
        hints="two_columns_assumed",
    ),
    Fault(
        "kmeans/manhattan-assignment",
        "Assigns rows by city-block distance.",
        (("((X - center) ** 2).sum(axis=1)", "np.abs(X - center).sum(axis=1)"),),
        hints="city_block_assignment",
    ),
    Fault(
        "kmeans/ties-join-both-clusters",
        "A row as near to two centers counts in the mean of both.",
        (
            ("(labels == j) & (weights > 0)", "nearest[:, j] & (weights > 0)"),
            (
                "    centers = previous.copy()\n",
                "    centers = previous.copy()\n"
                "    distances = _squared_distances(X, previous)\n"
                "    nearest = distances == distances.min(axis=1, keepdims=True)\n",
            ),
        ),
        hints="ties_join_both",
    ),
    Fault(
        "kmeans/cap-ignored",
        "Runs to convergence whatever max_iter says.",
        (("while n_iter < max_iter:", "while n_iter < 300:"),),
        hints="cap_ignored",
    ),
    Fault(
        "kmeans/start-ignored",
        "Draws its own start even when given one.",
        (("if init is None:", "if True:"),),
        hints="start_ignored",
    ),
    Fault(
        "kmeans/seed-zero-ignored",
        "Takes a seed of 0 for no seed.",
        (
            (
                "np.random if seed is None else np.random.default_rng(seed)",
                "np.random if seed is None else np.random.default_rng(seed or None)",
            ),
        ),
        hints="seed_zero",
    ),
    Fault(
        "kmeans/n-init-ignored",
        "Makes one start whatever n_init says.",
        (("range(n_init)", "range(1)"),),
        hints="best_restart_not_kept",
    ),
    Fault(
        "kmeans/last-restart-kept",
        "Returns the last restart instead of the best.",
        (('min(fits, key=lambda fit: fit["inertia"])', "fits[-1]"),),
        hints="best_restart_not_kept",
    ),
    Fault(
        "kmeans/labels-from-last-restart",
        "Returns the best restart's centers with the last restart's labels.",
        (
            (
                'min(fits, key=lambda fit: fit["inertia"])',
                'min(fits, key=lambda fit: fit["inertia"])\n    best["labels"] = fits[-1]["labels"]',
            ),
        ),
        hints="labels_of_another_fit",
    ),
    Fault(
        "kmeans/n-iter-never-counted",
        "Reports one step, however many it took.",
        (('"n_iter": n_iter', '"n_iter": 1'),),
    ),
    Fault(
        "kmeans/weights-ignored-in-centers",
        "The centers are unweighted means.",
        (("mass @ (rows - rows[0]) / mass.sum()", "(rows - rows[0]).mean(axis=0)"),),
        hints="centers_ignore_weights sample_weights",
    ),
    Fault(
        "kmeans/weights-overwritten",
        "Rescales the caller's weights in place.",
        (
            (
                "    return best",
                "    if sample_weight is not None:\n"
                "        given = np.asarray(sample_weight, dtype=float)\n"
                "        given /= given.mean()\n"
                "    return best",
            ),
        ),
        hints="works_in_place",
    ),
    Fault(
        "kmeans/state-kept-between-fits",
        "Starts from the previous fit's centers when their shape fits.",
        (
            ("import numpy as np\n", "import numpy as np\n\n_LAST = {}\n"),
            (
                "    fits = [",
                "    if init is None and (k, X.shape[1]) in _LAST:\n"
                "        starts = [_LAST[k, X.shape[1]]]\n"
                "    fits = [",
            ),
            ("    return best", '    _LAST[k, X.shape[1]] = best["centers"].copy()\n    return best'),
        ),
        hints="state_kept",
    ),
    Fault(
        "kmeans/subsamples-past-500-rows",
        "Updates the centers from the first 500 rows only.",
        (("(labels == j) & (weights > 0)", "(labels == j) & (weights > 0) & (np.arange(len(X)) < 500)"),),
        hints="many_rows",
    ),
    Fault(
        "kmeans/count-off-by-one",
        "Divides a cluster's sum by one more than its weight.",
        (("rows[0] + mass @ (rows - rows[0]) / mass.sum()", "mass @ rows / (mass.sum() + 1)"),),
        hints="count_off_by_one",
    ),
    Fault(
        "kmeans/farthest-center",
        "Assigns each row to its farthest center.",
        (("centers).argmin(axis=1)", "centers).argmax(axis=1)"),),
        hints="farthest_center",
    ),
    Fault(
        "kmeans/labels-of-sorted-rows",
        "Sorts the rows, and returns the labels in that order.",
        (("X = np.array(X, dtype=float)", "X = np.array(X, dtype=float)[np.argsort(np.asarray(X)[:, 0])]"),),
        hints="sample_weights",  # they are not sorted with the rows
    ),
]
