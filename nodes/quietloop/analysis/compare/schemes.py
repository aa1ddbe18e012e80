"""The alternatives that a scenario is compared with. To add one, add a row to `BASELINES` or `alternatives`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from quietloop.analysis.compare.search import Search, slowest_period, slowest_plans
from quietloop.parts import catalog
from quietloop.parts.triggers import Trigger
from quietloop.parts.triggers.adet import Adet
from quietloop.parts.triggers.on_change import OnChange
from quietloop.parts.triggers.periodic import Periodic
from quietloop.scenario import Scenario


class Scheme(NamedTuple):
    key: str
    """Its name in JSON and in file names."""
    label: str
    scenario: Scenario


class Baseline(NamedTuple):
    """A family of schemes with a period. Its slowest member that tracks as well as the scenario is compared."""

    key: str
    label: str
    at: Callable[[Scenario, float], Scenario]
    applies: Callable[[Scenario], bool] = lambda scenario: True
    search: Search = slowest_period


def sending(scenario: Scenario, node: str, **changes: Any) -> Scenario:
    """`scenario`, with other settings for how the "sensor" or the "controller" sends."""
    return scenario.but(**{node: getattr(scenario, node).model_copy(update=changes)})


def held(scenario: Scenario) -> Scenario:
    """`scenario` without prediction, if it has any: the inner controller's commands are held."""
    if not scenario.planner:
        return scenario
    return scenario.but(
        sensor=scenario.sensor.model_copy(update={"trigger": OnChange(), "keep_alive": None}),
        controller=scenario.controller.model_copy(update={"law": scenario.planner.inner}),
    )


def periodic(scenario: Scenario, period: float = 0) -> Scenario:
    """Both links periodic and in phase. The next message repairs a loss, so there are no keep-alives or retries."""
    plain = {"trigger": Periodic(interval=period), "keep_alive": None, "retry_after": math.inf}
    return sending(sending(held(scenario), "sensor", **plain), "controller", **plain)


def periodic_plans(scenario: Scenario, period: float) -> Scenario:
    """Prediction without triggering. An overdue plan is still asked for again."""
    return sending(scenario, "sensor", trigger=Periodic(interval=period), keep_alive=None)


BASELINES = [
    Baseline("matched_periodic", "matched periodic", periodic),
    Baseline(
        "periodic_plans", "periodic plans", periodic_plans, lambda scenario: bool(scenario.planner), slowest_plans
    ),
]


def alternatives(scenario: Scenario) -> list[Scheme]:
    """The paper's ADET, and each other trigger with its defaults on the link that the scenario triggers."""
    is_timed = [isinstance(sender.trigger, Periodic) for sender in scenario.senders]
    node = "sensor" if is_timed == [False, True] and not scenario.planner else "controller"
    scenario = held(scenario)
    printed = Adet(sensitivity=0.1, budget=5, floor=0)
    schemes = [
        Scheme("printed_adet", "printed ADET", sending(scenario, "controller", trigger=printed, keep_alive=math.inf))
    ]
    for kind, label in {"send-on-delta": "send-on-delta", "relative": "relative", "det": "DET", "adet": "ADET"}.items():
        trigger = catalog.find(Trigger, kind)()
        if kind == "send-on-delta" or type(trigger) is not type(getattr(scenario, node).trigger):
            schemes.append(Scheme(kind.replace("-", "_"), label, sending(scenario, node, trigger=trigger)))
    return schemes
