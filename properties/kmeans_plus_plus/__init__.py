"""k-means++ seeding."""
