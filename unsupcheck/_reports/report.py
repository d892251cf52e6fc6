"""What `unsupcheck.check` returns."""

from unsupcheck._model.results import Results
from unsupcheck._reports.text import report_text


class Report(Results):
    """True when the gate is green. `print(report)` reads as the command line does."""

    def __str__(self) -> str:
        return report_text(self)

    __repr__ = __str__
