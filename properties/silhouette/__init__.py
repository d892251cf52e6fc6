"""The silhouette."""
