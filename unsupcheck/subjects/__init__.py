"""Built-in subjects: real libraries behind the same plain functions that a user writes."""

# These are not written in Python. Their modules give the command that starts their worker.
FOREIGN = ("mljs", "r")

INSTALL = {
    "faiss": "pip install faiss-cpu",
    "fastcluster": "pip install fastcluster",
    "mljs": "npm install ml-kmeans ml-pca ml-hclust",
    "opencv": "pip install opencv-contrib-python-headless",
    "r": "Rscript -e \"install.packages(c('jsonlite', 'cluster', 'mclust', 'fastICA'))\"",
    "scipy": "pip install scipy",
    "sklearn": "pip install scikit-learn",
    "statsmodels": "pip install statsmodels",
}
