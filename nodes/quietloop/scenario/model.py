"""What a scenario holds, and what follows from it."""

import hashlib
import json
import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import tomli_w
from pydantic import Field, ModelWrapValidatorHandler, model_validator

from quietloop.parts import MAX_CHANNELS, Setup, Signal, catalog
from quietloop.parts.controllers import Controller
from quietloop.parts.controllers.predictive import Predictive
from quietloop.parts.own.blame import at_definition
from quietloop.parts.plants import Plant, Signals
from quietloop.parts.players.hold import Hold
from quietloop.parts.quantizers import Quantizer
from quietloop.parts.references import Reference
from quietloop.parts.settings import BadKey, Settings
from quietloop.parts.triggers import Trigger
from quietloop.parts.units import NEVER, Interval, PerInput, Seconds, SecondsOrOff, nanoseconds
from quietloop.scenario.network import Change, Channel, Network
from quietloop.scenario.planning import check_planning

KEEP_ALIVE = 0.2
NUDGE = 0.1
"""Where a scenario sets no `plant.nudge`, its trials use this share of the plant's tolerance for a measurement."""
MAX_TICKS = 10**10
MAX_LOOPS = 1000
MAX_CHANGES = 10_000


class Sending(Settings):
    """How a node sends on its link. This is all of `[sensor]`."""

    quantizer: Quantizer
    trigger: Trigger
    keep_alive: SecondsOrOff | None = None
    """The longest silence; by default 200 ms, unless the trigger has a longest silence of its own."""
    retry_after: SecondsOrOff = math.inf
    """If set, events are acknowledged, and sent again when no acknowledgement has come in this time."""
    retries: Annotated[int, Field(ge=1, le=1000)] = 3

    def keep_alive_after(self, period: float) -> float:
        if self.keep_alive is not None:
            return self.keep_alive
        return math.inf if math.isfinite(self.trigger.longest_silence(period)) else KEEP_ALIVE

    def longest_silence(self, period: float) -> float:
        return min(self.keep_alive_after(period), self.trigger.longest_silence(period))


class Control(Sending):
    """`[controller]`: how it sends, and beside those keys the kind and parameters of its law."""

    law: Controller

    @model_validator(mode="wrap")
    @classmethod
    def _gather_law(cls, table: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(table, dict) and "law" not in table:
            law = {key: value for key, value in table.items() if key not in Sending.model_fields}
            table = {key: value for key, value in table.items() if key not in law} | {"law": law}
        return validate(table)

    def table(self) -> dict[str, Any]:
        table = super().table()
        return {**table.pop("law"), **table}


class Actuation(Settings):
    """`[actuator]`"""

    timeout: SecondsOrOff | None = None
    """The age past which a command gives way to the safe input; by default five silences, and at least 1 s."""
    safe_input: PerInput = 0
    on_miss: Literal["hold", "zero"] = "hold"
    """What to apply when a command was due and has not come."""


class Scenario(Settings):
    name: Annotated[str, Field(min_length=1, max_length=200)] = "scenario"
    description: str = ""
    duration: SecondsOrOff = 20
    period: Interval = 5e-3
    settle: Seconds = 5
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    loops: Annotated[int, Field(ge=1, le=MAX_LOOPS)] = 1

    plant: Plant
    reference: Reference
    sensor: Sending
    controller: Control
    actuator: Actuation = Actuation()
    network: Network = Network()
    channel: Channel | None = None
    timeline: Annotated[tuple[Change, ...], Field(max_length=MAX_CHANGES)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.duration < self.period:
            raise BadKey("duration", f"must be at least one period, {self.period:g} s")
        if self.ticks != NEVER and self.ticks * self.loops > MAX_TICKS:
            raise BadKey("duration", f"{self.ticks * self.loops:,} ticks are past the limit of {MAX_TICKS:,}")
        sizes = self.signals.sizes()
        _check_sizes("plant", self.plant, sizes)
        if self.plant.disturbance is not None:
            if not self.signals.disturbed:
                raise BadKey("plant.disturbance", "this plant takes none")
            _check_sizes("plant.disturbance", self.plant.disturbance, {"output": len(self.signals.disturbed)})
        _check_sizes("reference", self.reference, sizes)
        _check_sizes("actuator", self.actuator, sizes)
        self._check_law()
        if self.planner and (model := self.planner.model):
            _check_sizes("controller.model", model, model.signals().sizes())
        check_planning(self)
        self._check_commands()
        for link, key in enumerate(("sensor", "controller")):
            sending, channels = self.senders[link], self.channels[link]
            if len(channels) > MAX_CHANNELS:
                raise BadKey(key, f"{len(channels)} channels are past the limit of {MAX_CHANNELS}")
            _check_sizes(f"{key}.quantizer", sending.quantizer, sizes | {"channel": self.quantized(link)})
            _check_sizes(f"{key}.trigger", sending.trigger, sizes | {"channel": len(channels)})
        return self

    def _check_law(self) -> None:
        try:
            self.controller.law.check_fit(self.setup)
        except BadKey as fault:
            raise BadKey(f"controller.{fault.key}", str(fault)) from None
        _check_sizes("controller", self.controller.law, self.setup.sizes)

    def _check_commands(self) -> None:
        law, inputs = self.controller.law, len(self.signals.inputs)
        for method in (law.commands, law.reported):
            if not all(isinstance(signal, Signal) for signal in method(self.setup)):
                raise BadKey("controller.kind", at_definition(method, 'must return signals, as in (Signal("gain"),)'))
        if isinstance(law.player(), Hold) and len(self.channels[1]) != inputs:
            raise BadKey("controller.kind", at_definition(law.commands, f"must give {inputs} signals, one per input"))

    @property
    def period_ns(self) -> int:
        return nanoseconds(self.period)

    @property
    def ticks(self) -> int:
        return NEVER if math.isinf(self.duration) else nanoseconds(self.duration) // self.period_ns

    @property
    def end_ns(self) -> int:
        return min(NEVER, self.ticks * self.period_ns)

    @property
    def timeout(self) -> float:
        """The age past which a message is of no use, and the actuator fails safe."""
        if self.actuator.timeout is not None:
            return self.actuator.timeout
        if self.planner:
            return self.planner.horizon + 1  # A plan runs out by itself, a round trip and a horizon after its sample.
        return 5 * max(KEEP_ALIVE, self.controller.longest_silence(self.period))

    @property
    def senders(self) -> tuple[Sending, Sending]:
        """For the uplink and the downlink."""
        return self.sensor, self.controller

    @cached_property
    def signals(self) -> Signals:
        return self.plant.signals()

    @cached_property
    def channels(self) -> tuple[tuple[Signal, ...], tuple[Signal, ...]]:
        """What the uplink and the downlink carry."""
        samples = self.planner.samples(self.setup) if self.planner else self.signals.measurements
        return samples, self.controller.law.commands(self.setup)

    def quantized(self, link: int) -> int:
        """How many channels a link's quantizer has. Of a plan, it takes one knot at a time."""
        held = self.signals.measurements, self.signals.inputs
        return len((held if self.planner else self.channels)[link])

    @property
    def planner(self) -> Predictive | None:
        """The controller, if it sends plans."""
        return self.controller.law if isinstance(self.controller.law, Predictive) else None

    @cached_property
    def setup(self) -> Setup:
        sizes = self.signals.sizes()
        return Setup(self.period, self.plant.nominal(), self.reference, sizes, self.seed, loops=self.loops)

    def but(self, /, **changes: Any) -> "Scenario":
        """A copy with other values for some top-level keys."""
        return Scenario(**{key: getattr(self, key) for key in Scenario.model_fields} | changes)

    def trial(self, number: int) -> "Scenario":
        """Trial 0 is this scenario. The others take the next seeds, and also move the initial state.

        Event timing is chaotic, so their runs differ even where nothing else is random.
        """
        if not number:
            return self
        # No check depends on either key, so nothing is validated again.
        trial = self.model_copy(update={"seed": (self.seed + number) % 2**63, "plant": self._nudged_plant})
        vars(trial).pop("setup", None)  # It holds the seed.
        return trial

    @cached_property
    def _nudged_plant(self) -> Plant:
        if self.plant.nudge.any():
            return self.plant
        return self.plant.model_copy(update={"nudge": np.array(NUDGE * self.plant.tolerances()[0])})

    def toml(self) -> str:
        """This scenario as a file that needs no other, with every default written out in SI units."""
        return tomli_w.dumps(self.table())

    def hash(self) -> str:
        """Equal for scenarios that run alike, whatever their names and wherever their files are."""
        table = catalog.with_kinds(self.table(), catalog.content) | {"name": "", "description": ""}
        return hashlib.sha256(json.dumps(_by_content(table), sort_keys=True).encode()).hexdigest()[:16]


def _check_sizes(path: str, settings: Settings, sizes: Mapping[str, int]) -> None:
    try:
        settings.sized(sizes)
    except BadKey as fault:
        raise BadKey(f"{path}.{fault.key}", str(fault)) from None
    for key, value in vars(settings).items():
        if isinstance(value, Settings) and key not in ("disturbance", "feedback", "model"):  # Those have other sizes.
            _check_sizes(f"{path}.{key}", value, sizes)


def _by_content(table: dict[str, Any]) -> dict[str, Any]:
    table = {key: _by_content(value) if isinstance(value, dict) else value for key, value in table.items()}
    if "file" in table:
        table["file"] = hashlib.sha256(Path(table["file"]).read_bytes()).hexdigest()
    return table
