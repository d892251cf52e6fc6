"""The Calinski-Harabasz index."""
