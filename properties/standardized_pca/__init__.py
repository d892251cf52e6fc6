"""PCA of the standardized columns. It builds on the folder `pca`."""
