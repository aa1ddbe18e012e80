"""What a predictive loop asks of the rest of its scenario."""

from typing import TYPE_CHECKING

from quietloop.parts import MAX_CHANNELS
from quietloop.parts.prediction.plans import count_knots
from quietloop.parts.settings import BadKey
from quietloop.parts.triggers.model_based import ModelBased
from quietloop.parts.triggers.periodic import Periodic

if TYPE_CHECKING:
    from quietloop.scenario.model import Scenario

MAX_HORIZON = 20_000
"""In ticks."""


def check_planning(scenario: "Scenario") -> None:
    law, sensor, control = scenario.planner, scenario.sensor, scenario.controller
    if law is None:
        for key, sending in (("sensor", sensor), ("controller", control)):
            if isinstance(sending.trigger, ModelBased):
                raise BadKey(f"{key}.trigger.kind", 'is only for the sensor of controller.kind = "predictive"')
        return
    if not isinstance(sensor.trigger, ModelBased | Periodic):
        raise BadKey("sensor.trigger.kind", 'a predictive controller needs "model-based" or "periodic"')
    if control.trigger != Periodic():
        raise BadKey("controller.trigger", 'each sample gets a plan, so this must be "periodic" with no interval')
    if scenario.actuator.on_miss != "hold":
        raise BadKey("actuator.on_miss", 'a plan plays on when the next is missing, so this must be "hold"')
    knots = count_knots(law.knots, scenario.setup)
    if not knots <= law.ticks(scenario.setup) <= MAX_HORIZON:
        raise BadKey("controller.horizon", f"must span from {knots} periods, one for each knot, to {MAX_HORIZON:,}")
    silence = sensor.longest_silence(scenario.period)
    for key, time in (("controller.horizon", law.horizon), ("actuator.timeout", scenario.timeout)):
        if time <= silence:
            raise BadKey(key, f"must exceed the sensor's longest silence, {silence:g} s, or the motors would stop")
    ways_out = {"uncertainty": "at 0, no factors are sent", "knots": "use fewer"}
    for (key, way_out), channels in zip(ways_out.items(), scenario.channels, strict=True):
        if len(channels) > MAX_CHANNELS:
            problem = f"a message would hold {len(channels)} numbers, past the limit of {MAX_CHANNELS}; {way_out}"
            raise BadKey(f"controller.{key}", problem)
