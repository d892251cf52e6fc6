"""With too few distinct rows, KMeans puts an empty center at the largest cluster's sum, not its mean."""

from sklearn.cluster import KMeans

model = KMeans(3, init=[[1], [0], [0]], max_iter=1).fit([[0], [0], [3]])

print("input: 0, 0, 3 from the centers 1, 0, 0, one step")
print("right: every center from 0 to 3")
print(f"got: a center at {model.cluster_centers_.min():g}")
