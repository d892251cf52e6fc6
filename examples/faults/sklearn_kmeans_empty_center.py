"""With k above the distinct rows, KMeans can put an empty center at the sum of the largest cluster."""

from sklearn.cluster import KMeans

model = KMeans(3, init=[[1], [0], [0]], max_iter=1).fit([[0], [0], [3]])

print("Input: 0, 0, 3 from the centers 1, 0, 0, one step")
print("Right: every center from 0 to 3")
print(f"Got: a center at {model.cluster_centers_.min():g}")
