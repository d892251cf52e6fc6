"""The silhouette and the Calinski-Harabasz index."""
