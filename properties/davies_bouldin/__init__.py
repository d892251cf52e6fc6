"""The Davies-Bouldin index."""
