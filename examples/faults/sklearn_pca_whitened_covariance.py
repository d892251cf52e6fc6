"""With whiten=True, PCA.get_covariance multiplies each component's variance in twice."""

from sklearn.decomposition import PCA

X = [[0], [1]]
print("input: 0, 1, k = 1")
print(f"right: covariance {PCA(1).fit(X).get_covariance().item():g}, as without whitening")
print(f"got: {PCA(1, whiten=True).fit(X).get_covariance().item():g}")
