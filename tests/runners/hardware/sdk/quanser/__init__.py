"""Stands in for the Python package of Quanser's SDK."""
