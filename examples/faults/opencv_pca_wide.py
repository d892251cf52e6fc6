"""With fewer rows than columns, PCACompute2 returns components past the rank that are not orthonormal."""

import cv2
import numpy as np

components = cv2.PCACompute2(np.array([[0.0, 0, 0], [1, 0, 0]]), None, maxComponents=2)[1]
print("input: (0, 0, 0), (1, 0, 0), k = 2")
print("right: a second component of length 1")
print(f"got: length {np.linalg.norm(components[1]):g}")
