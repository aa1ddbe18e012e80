"""A networked-control testbed.

>>> import quietloop
>>> run = quietloop.run("adet", {"network.delay": "10ms"}, clock="sim")
>>> run.summary["rmse_settled"], run.t, run["pitch"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from quietloop.analysis.compare import Comparison as Comparison
    from quietloop.analysis.compare import compare as compare
    from quietloop.analysis.export import export as export
    from quietloop.analysis.identify import identify as identify
    from quietloop.analysis.report import report as report
    from quietloop.analysis.reproduce import reproduce as reproduce
    from quietloop.analysis.reproduce.findings import Reproduction as Reproduction
    from quietloop.analysis.sweep import Sweep as Sweep
    from quietloop.analysis.sweep import sweep as sweep
    from quietloop.errors import InputError as InputError
    from quietloop.errors import RunError as RunError
    from quietloop.native import Matrix as Matrix
    from quietloop.native import Vector as Vector
    from quietloop.parts import Signal as Signal
    from quietloop.parts import State as State
    from quietloop.parts.controllers import Controller as Controller
    from quietloop.parts.links import Link as Link
    from quietloop.parts.plants import Plant as Plant
    from quietloop.parts.plants import Signals as Signals
    from quietloop.parts.quantizers import Quantizer as Quantizer
    from quietloop.parts.references import Reference as Reference
    from quietloop.parts.triggers import Trigger as Trigger
    from quietloop.record.run import Run as Run
    from quietloop.runners.inject import inject as inject
    from quietloop.runners.launch import run as run
    from quietloop.scenario import Scenario as Scenario
    from quietloop.scenario import load as load

# Each name is imported at its first use, so that a command or a node loads only what it needs.
_HOMES = {
    "Comparison": "analysis.compare",
    "Controller": "parts.controllers",
    "InputError": "errors",
    "Link": "parts.links",
    "Matrix": "native",
    "Plant": "parts.plants",
    "Quantizer": "parts.quantizers",
    "Reference": "parts.references",
    "Reproduction": "analysis.reproduce.findings",
    "Run": "record.run",
    "RunError": "errors",
    "Scenario": "scenario",
    "Signal": "parts",
    "Signals": "parts.plants",
    "State": "parts",
    "Sweep": "analysis.sweep",
    "Trigger": "parts.triggers",
    "Vector": "native",
    "compare": "analysis.compare",
    "export": "analysis.export",
    "identify": "analysis.identify",
    "inject": "runners.inject",
    "load": "scenario",
    "report": "analysis.report",
    "reproduce": "analysis.reproduce",
    "run": "runners.launch",
    "sweep": "analysis.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'quietloop' has no attribute {name!r}")
    return getattr(import_module(f"quietloop.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
