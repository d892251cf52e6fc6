"""Each headline test, as it is written, fails when a planted fault takes scikit-learn's place."""

import numpy as np
import pytest
from hypothesis import Phase, settings
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import MinMaxScaler

from tests.corpus.running import module_from
from tests.project import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")
SOURCE = (ROOT / "properties" / "test_headline.py").read_text(encoding="utf-8")


class MediansForMeans(KMeans):
    def fit(self, X):
        labels = ((X[:, None] - self.init) ** 2).sum(axis=2).argmin(axis=1)
        self.cluster_centers_ = self.init.copy()
        for j in set(labels):
            self.cluster_centers_[j] = np.median(X[labels == j], axis=0)
        return self


class SquaredResponsibilities(GaussianMixture):
    def _m_step(self, X, log_resp, **options):
        super()._m_step(X, 2 * log_resp, **options)


def divided_by_a(X, labels):
    distances, same = np.linalg.norm(X[:, None] - X, axis=2), labels[:, None] == labels
    a = (distances * same).sum(axis=1) / (same.sum(axis=1) - 1)
    b = (distances * ~same).sum(axis=1) / (~same).sum(axis=1)
    return np.divide(b - a, a, out=np.zeros(len(X)), where=a > 0)


class SignFixedInTransformAlone(PCA):
    def transform(self, X):
        largest = self.components_[0, np.abs(self.components_[0]).argmax()]
        return super().transform(X) * np.sign(largest)


class VariancesForPrecisions(GaussianMixture):
    def fit(self, X):
        self.precisions_init = 1 / np.array(self.precisions_init)
        return super().fit(X)


FAULTS = {
    "test_a_kmeans_step_never_raises_the_distortion": ("KMeans", MediansForMeans),
    "test_an_em_step_never_lowers_the_likelihood": ("GaussianMixture", SquaredResponsibilities),
    "test_a_silhouette_lies_between_minus_one_and_one": ("silhouette_samples", divided_by_a),
    "test_the_sign_of_a_component_does_not_matter": ("PCA", SignFixedInTransformAlone),
    "test_em_with_tiny_equal_variances_is_kmeans": ("GaussianMixture", VariancesForPrecisions),
    "test_standardized_pca_is_pca_of_the_correlations": ("StandardScaler", MinMaxScaler),
}


@pytest.fixture
def headline():
    """A copy of its own, which does not take the time to shrink."""
    before = settings.get_current_profile_name()
    settings.register_profile("no shrinking", phases=[Phase.generate])
    settings.load_profile("no shrinking")
    yield module_from(SOURCE)
    settings.load_profile(before)


def test_every_headline_test_has_a_fault(headline):
    assert {name for name in vars(headline) if name.startswith("test_")} == FAULTS.keys()


@pytest.mark.parametrize("test", FAULTS)
def test_it_fails_on_its_fault(headline, test):
    setattr(headline, *FAULTS[test])
    with pytest.raises(AssertionError):
        getattr(headline, test)()
