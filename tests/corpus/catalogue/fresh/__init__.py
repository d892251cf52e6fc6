"""Faults written from the contract alone, without sight of the laws, to measure them blind."""

from . import clustering, mixtures, projections

FAULTS = [*clustering.FAULTS, *mixtures.FAULTS, *projections.FAULTS]
