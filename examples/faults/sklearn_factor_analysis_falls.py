"""The default randomized solver of FactorAnalysis can lower the likelihood from one step to the next."""

import numpy as np
from sklearn.decomposition import FactorAnalysis

X = np.random.RandomState(0).randn(48, 40).round(2)
before, after = (
    FactorAnalysis(1, max_iter=t, tol=0, random_state=0).fit(X).score(X) * len(X) for t in (5, 6)
)
print("input: 48 x 40 normal noise, k = 1, from step 5 to step 6")
print(f"right: log-likelihood at least {before:.3f}")
print(f"got: {after:.3f}")
