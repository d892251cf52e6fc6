"""PCA, plain and standardized."""
