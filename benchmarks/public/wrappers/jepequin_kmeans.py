import io

import numpy as np
import pandas as pd
from _program import load
from scipy.spatial.distance import cdist

theirs = load()
# Written for pandas before 3, where a labelled row could be indexed by position.
euclidean = theirs.euclidean
theirs.euclidean = lambda a, b: euclidean(list(a), list(b))


def kmeans(X, k):
    clusters, centers = theirs.kmeans(k, io.StringIO(pd.DataFrame(X).to_csv(index=False)))
    # The clusters hold the rows as they were read back, which may differ in the last digit.
    rows = np.vstack([row for cluster in clusters for row in cluster])
    labels = np.repeat(range(k), [len(cluster) for cluster in clusters])
    return {"labels": labels[cdist(X, rows).argmin(axis=1)], "centers": centers}
