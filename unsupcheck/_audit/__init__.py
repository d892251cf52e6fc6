"""Judging a result that another job saved, with the laws that need no call."""
