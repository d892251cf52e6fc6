"""trainEM rounds the rows to float32, although it is documented to work on them in float64."""

import cv2
import numpy as np

model = cv2.ml.EM.create()
model.setClustersNumber(1)
model.trainEM(np.array([[16777216.0], [16777217.0]]))
print("input: 16777216, 16777217, k = 1")
print("right: variance 0.25")
print(f"got: {model.getCovs()[0].item():.2g}")
