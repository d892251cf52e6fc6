"""pyclustering 0.10.1.2: average link joins a pair that is not the nearest on average."""

from pyclustering.cluster.agglomerative import agglomerative, type_link

rows = [[0], [9], [22], [23], [26], [30]]
model = agglomerative(rows, 4, type_link.AVERAGE_LINK, ccore=False)
model.process()
print("input: 0, 9, 22, 23, 26, 30, k = 4")
print("right: 26 joins 22 and 23")
print("got:", *([rows[row][0] for row in cluster] for cluster in model.get_clusters()))
