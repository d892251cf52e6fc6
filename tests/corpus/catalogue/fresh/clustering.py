"""Blind faults in k-means, the two scores and linkage."""

from ..fault import Fault

FAULTS = [
    Fault(
        "kmeans/old-centroids-are-an-alias",
        "The old centroids are not copied, so the fit always stops after one step.",
        (("self.centroids.copy()", "self.centroids"),),
        base="fresh_kmeans_class",
        hints="cap_ignored",
    ),
    Fault(
        "kmeans/centroids-inherit-integer-dtype",
        "Centroids are rows of X, so integer data truncates every mean.",
        (("np.asarray(X, dtype=float)", "np.asarray(X)"),),
        base="fresh_kmeans_class",
        hints="integer_dtype",
    ),
    Fault(
        "kmeans/member-mean-without-axis",
        "A centroid is the mean of all its members' coordinates together.",
        (("members.mean(axis=0)", "members.mean()"),),
        base="fresh_kmeans_class",
        hints="mean_over_all_cells",
    ),
    Fault(
        "kmeans/lone-member-treated-as-empty",
        "A cluster with one member keeps its old centroid.",
        (("len(members) > 0", "len(members) > 1"),),
        base="fresh_kmeans_class",
    ),
    Fault(
        "kmeans/stops-once-any-centroid-rests",
        "The fit stops as soon as one centroid stays put.",
        (("np.array_equal(old, self.centroids)", "(old == self.centroids).all(axis=1).any()"),),
        base="fresh_kmeans_class",
    ),
    Fault(
        "kmeans/groups-never-cleared",
        "Members pile up across iterations, so centers average over their whole history.",
        (("            group.clear()\n", ""),),
        base="fresh_kmeans_loops",
    ),
    Fault(
        "kmeans/city-block-assignment",
        "Points go to the nearest center by city-block distance.",
        (
            (
                "distance = math.dist(point, center)",
                "distance = sum(abs(p - c) for p, c in zip(point, center))",
            ),
        ),
        base="fresh_kmeans_loops",
        hints="city_block_assignment",
    ),
    Fault(
        "kmeans/finite-distance-sentinel",
        "The search for the nearest center starts from a squared distance of 999999.",
        (
            ("0, math.inf", "0, 999999"),
            ("distance = math.dist(point, center)", "distance = math.dist(point, center) ** 2"),
        ),
        base="fresh_kmeans_loops",
    ),
    Fault(
        "kmeans/inertia-forgets-the-weights",
        "The centers are weighted but the inertia is not.",
        (("float(w @ squared)", "float(squared.sum())"),),
        base="fresh_kmeans_restarts",
        hints="inertia_ignores_weights sample_weights",
    ),
    Fault(
        "kmeans/signed-center-shift",
        "The stopping test omits the absolute value, so moving down counts as resting.",
        (("np.abs(moved - centers).max()", "(moved - centers).max()"),),
        base="fresh_kmeans_restarts",
    ),
    Fault(
        "kmeans/predicts-from-the-last-restart",
        "New rows are labelled by the last restart instead of the best one.",
        (('_assign(X_new, best["centers"])', '_assign(X_new, run["centers"])'),),
        base="fresh_kmeans_restarts",
    ),
    Fault(
        "kmeans/total-weight-clamped-to-one",
        "The guard for empty clusters also inflates any total weight below one.",
        (("/ totals[filled, None]", "/ np.maximum(totals[filled, None], 1)"),),
        base="fresh_kmeans_restarts",
        hints="sample_weights",
    ),
    Fault(
        "silhouette/self-excluded-by-value",
        "A point's duplicates are dropped from its own cluster along with it.",
        (("if j != i", "if q != p"),),
        base="fresh_silhouette_loops",
        hints="zero_distances_dropped duplicates",
    ),
    Fault(
        "silhouette/lone-points-left-out-of-the-mean",
        "Singletons are skipped instead of scoring zero.",
        (("                scores.append(0.0)\n", ""),),
        base="fresh_silhouette_loops",
        hints="singleton",
    ),
    Fault(
        "silhouette/neighbor-chosen-by-centroid",
        "The neighboring cluster is the one with the nearest centroid.",
        (
            (
                "b = min(mean_distance(p, group) for group in others)",
                "near = min(others, key=lambda g: math.dist(p, [sum(c) / len(g) for c in zip(*g)]))\n"
                "            b = mean_distance(p, near)",
            ),
        ),
        base="fresh_silhouette_loops",
        hints="neighbor_by_centroid",
    ),
    Fault(
        "silhouette/other-clusters-pooled",
        "b is the mean distance to all points outside the cluster.",
        (("min(mean_distance(p, group) for group in others)", "mean_distance(p, sum(others, []))"),),
        base="fresh_silhouette_loops",
        hints="b_from_all_other_clusters",
    ),
    Fault(
        "silhouette/clusters-counted-from-zero",
        "Other clusters are looked up as 0 to k - 1, which misses labels with gaps.",
        (
            (
                "[group for name, group in clusters.items() if name != label]",
                "[clusters.get(j, []) for j in range(len(clusters)) if j != label]",
            ),
        ),
        base="fresh_silhouette_loops",
        hints="labels_assumed_consecutive",
    ),
    Fault(
        "calinski_harabasz/grand-mean-of-centroids",
        "The grand mean is the unweighted mean of the centroids.",
        (
            (
                "grand_mean = X.mean(axis=0)",
                "grand_mean = np.mean([X[labels == c].mean(axis=0) for c in set(labels)], axis=0)",
            ),
        ),
        base="fresh_calinski_harabasz_scatter",
        hints="mean_of_the_centers",
    ),
    Fault(
        "calinski_harabasz/scatter-summed-not-traced",
        "All entries of the scatter matrices are summed, not just the diagonals.",
        (("np.trace(B) / np.trace(W)", "np.sum(B) / np.sum(W)"),),
        base="fresh_calinski_harabasz_scatter",
    ),
    Fault(
        "calinski_harabasz/size-times-sample-covariance",
        "The within scatter is the size times np.cov, which divides by the size minus one.",
        (
            (
                "(group - centroid).T @ (group - centroid)",
                "len(group) * np.cov(group.T) if len(group) > 1 else 0",
            ),
        ),
        base="fresh_calinski_harabasz_scatter",
        hints="within_from_sample_covariances",
    ),
    Fault(
        "calinski_harabasz/lone-points-skipped",
        "Singletons are skipped, although they add to the between scatter.",
        (
            (
                "        centroid = group",
                "        if len(group) < 2:\n            continue\n        centroid = group",
            ),
        ),
        base="fresh_calinski_harabasz_scatter",
        hints="singleton",
    ),
    Fault(
        "linkage/average-of-the-two-halves",
        "Average linkage ignores the sizes of the merged clusters.",
        (("(na * to_a + nb * to_b) / (na + nb)", "(to_a + to_b) / 2"),),
        base="fresh_linkage_table",
        hints="sizes_ignored",
    ),
    Fault(
        "linkage/zeros-masked-with-the-diagonal",
        "Every zero distance is masked, so duplicates never merge with each other.",
        (("np.fill_diagonal(table, np.inf)", "table[table == 0] = np.inf"),),
        base="fresh_linkage_table",
        hints="duplicates",
    ),
    Fault(
        "linkage/cut-is-a-view",
        "The cut is not copied, so later merges collapse it into one cluster.",
        (("            cut = owner.copy()", "            cut = owner"),),
        base="fresh_linkage_table",
        hints="wrong_number_of_clusters",
    ),
    Fault(
        "linkage/only-the-representative-relabelled",
        "A merge relabels one point of the absorbed cluster instead of all.",
        (("owner[owner == b] = a", "owner[b] = a"),),
        base="fresh_linkage_table",
    ),
    Fault(
        "linkage/ward-subtracts-with-merged-size",
        "Ward's update weights the merged gap by the merged size, not the third cluster's.",
        (("- sizes * gap**2", "- (na + nb) * gap**2"),),
        base="fresh_linkage_table",
    ),
    Fault(
        "linkage/table-column-left-stale",
        "Only the merged cluster's row is updated, not its column.",
        (("table[a, :] = table[:, a] = row", "table[a, :] = row"),),
        base="fresh_linkage_table",
    ),
]
