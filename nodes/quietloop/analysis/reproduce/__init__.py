"""Runs a paper's experiments, and judges each of its claims from the runs. One file per paper."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from quietloop.analysis.reproduce import adet_clinc, flexible_arm, gyro, quadrotor, quantized_tracker
from quietloop.analysis.reproduce.bench import Bench
from quietloop.analysis.reproduce.findings import Reproduction
from quietloop.errors import InputError
from quietloop.parts.settings import suggest

PAPERS = {
    "adet-clinc": adet_clinc,
    "quantized-tracker": quantized_tracker,
    "gyro": gyro,
    "quadrotor": quadrotor,
    "flexible-arm": flexible_arm,
}
"""Each has a `TITLE`, its `ASSUMPTIONS`, and `study(bench)`, which yields tables and claims."""


def reproduce(
    name: str = "adet-clinc", overrides: Mapping[str, Any] | None = None, *, watch: Callable[[], None] = lambda: None
) -> Reproduction:
    """Reproduce one of `PAPERS`. `watch` is called after each run.

    `overrides`, such as `{"plant.model_error": 0.5}`, show whether a verdict rests on one of our assumptions.
    They apply to every run, except for the keys that an experiment itself sets.
    """
    if name.lower() not in PAPERS:
        raise InputError(f"{name}: no such paper; {suggest(name, PAPERS)}")
    paper, overrides = PAPERS[name.lower()], dict(overrides or {})
    with np.errstate(all="ignore"):  # A run that diverges has infinite errors.
        findings = tuple(paper.study(Bench(overrides, watch)))
    return Reproduction(name.lower(), paper.TITLE, paper.ASSUMPTIONS, overrides, findings)
