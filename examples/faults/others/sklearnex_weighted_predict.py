"""After a fit with unequal weights, the KMeans of scikit-learn-intelex raises in predict."""

from sklearnex.cluster import KMeans

model = KMeans(2, random_state=0).fit([[0.0], [1.0], [2.0]], sample_weight=[2, 4, 2])
print("input: 0, 1, 2 with the weights 2, 4, 2, k = 2")
print("right: a label for the row 0")
try:
    print(f"got: {model.predict([[0.0]])}")
except AttributeError as error:
    print(f"got: AttributeError: {error}")
