"""What `unsupcheck.check` and `unsupcheck.audit` return."""

from unsupcheck._messages import printable
from unsupcheck._report.text import report_text
from unsupcheck._run.results import Results


class Report(Results):
    """True when the gate is green. `print(report)` reads as the command line does."""

    def __str__(self) -> str:
        return report_text(self) + (printable(f"\n{self.error}") if self.error else "")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from unsupcheck._report.pages import notebook_view

        return notebook_view(self)
