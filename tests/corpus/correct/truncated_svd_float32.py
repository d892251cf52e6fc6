"""Only the scores, in float32."""

import numpy as np


def truncated_svd(X, k):
    U, s, _ = np.linalg.svd(X.astype(np.float32), full_matrices=False)
    return {"scores": U[:, :k] * s[:k]}
