"""With fewer rows than columns, PCAMatrix returns components past the rank that are not orthonormal."""

import faiss
import numpy as np

model = faiss.PCAMatrix(3, 2)
model.train(np.array([[0, 0, 0], [1, 0, 0]], dtype=np.float32))
print("input: (0, 0, 0), (1, 0, 0), k = 2")
print("right: a second component of length 1")
print(f"got: length {np.linalg.norm(faiss.vector_to_array(model.A).reshape(-1, 3)[1]):g}")
