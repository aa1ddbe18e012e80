"""Studies built on runs: comparisons, sweeps, reports, reproductions and identification."""
