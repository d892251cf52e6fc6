"""The six headline properties, on scikit-learn. To test your own functions, import them instead.

`cases(LAW)` draws the data and the controls. `verify` calls the function, and asserts the law.
"""

from hypothesis import given, settings

import unsupcheck
from unsupcheck.strategies import cases
from unsupcheck.subjects.sklearn import gmm, kmeans, pca, silhouette, standardized_pca

repeatably = settings(max_examples=30, deadline=None, derandomize=True)


@repeatably
@given(cases("kmeans.monotone-distortion"))
def test_a_kmeans_step_never_raises_the_distortion(case):
    unsupcheck.verify(kmeans, case)


@repeatably
@given(cases("gmm.monotone-likelihood"))
def test_an_em_step_never_lowers_the_likelihood(case):
    unsupcheck.verify(gmm, case)


@repeatably
@given(cases("gmm.kmeans-limit"))
def test_em_with_tiny_equal_variances_is_kmeans(case):
    unsupcheck.verify(gmm, case)


@repeatably
@given(cases("silhouette.range"))
def test_a_silhouette_lies_between_minus_one_and_one(case):
    unsupcheck.verify(silhouette, case)


@repeatably
@given(cases("pca.sign-invariance"))
def test_the_signs_of_the_components_do_not_matter(case):
    unsupcheck.verify(pca, case)


@repeatably
@given(cases("standardized_pca.matches-reference"))
def test_standardized_pca_is_pca_of_the_standardized_columns(case):
    unsupcheck.verify(standardized_pca, case)
