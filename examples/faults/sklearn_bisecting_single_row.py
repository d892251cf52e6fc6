"""When max_iter stops a split early, BisectingKMeans may try to split a cluster of one row, and crashes."""

from sklearn.cluster import BisectingKMeans

try:
    model = BisectingKMeans(5, max_iter=1, random_state=0).fit([[9], [11], [22], [26], [28], [29]])
    got = f"{len(set(model.labels_))} clusters"
except ValueError as error:
    got = type(error).__name__

print("input: 9, 11, 22, 26, 28, 29, k = 5, one step")
print("right: 5 clusters")
print(f"got: {got}")
