"""What correct code may differ by besides rounding, for several functions. Each allowance has its reason."""

from unsupcheck.properties.observation import Observation

MODEST_GAIN = 0.01  # a row: a stopping tolerance on the log-likelihood is taken to be no looser
MOST_RIDGE = 1e-4  # the largest ridge or floor that code adds without being asked
APPROXIMATION = 0.1  # of a score that is declared approximate, as one from a sample of the rows is


def small_move(fit: Observation) -> float:
    """How far a center may still move when a modest tolerance stops the loop.

    That is 2% of the spread for a relative tolerance. On ordinary data an absolute one adds up to 0.01.
    """
    return 0.02 * fit.spread + (min(0.01, fit.spread / 10) if fit.raw else 0)


def approximation(fit: Observation) -> float:
    return 0.0 if fit.exact else APPROXIMATION
