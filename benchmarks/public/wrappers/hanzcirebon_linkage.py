import contextlib
import io
import json

import numpy as np
import pandas as pd
from _program import load

theirs = load()


def linkage(X, method, k=2):
    if method != "complete" or X.shape[1] != 2:
        raise NotImplementedError
    # The clusters are printed, not returned.
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        theirs.Cluster_Agglomerative(pd.DataFrame(X), k)
    labels = np.full(len(X), -1)
    for label, line in enumerate(printed.getvalue().splitlines()):
        labels[json.loads(line.split("=")[1])] = label
    return {"labels": labels}
