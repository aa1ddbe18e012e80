"""A networked-control testbed."""
