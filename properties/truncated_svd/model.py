"""One truncated SVD: a PCA of the rows as they are, so that C = X^T X / m."""

from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.pca.model import PCAFit


class SVDFit(PCAFit):
    about_the_mean = False
    nothing_to_divide = "all the data is 0"

    def undefined(self) -> bool:
        return self.magnitude == 0

    @property
    def above_the_rank(self) -> bool:
        return self.undefined() or bool(self.top_values[-1] <= LIMIT * self.eps * self.total)
