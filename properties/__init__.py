"""Experiments and laws, by algorithm. `catalogue` gathers them."""
