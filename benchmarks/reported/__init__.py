"""Bugs that other people reported, in the releases that had them."""
