"""A rig file: what is on the bench, and what it can bear. The scenario says what to fly."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from quietloop.errors import InputError
from quietloop.parts.plants.aero import Aero
from quietloop.parts.settings import BadKey, Settings, suggest
from quietloop.parts.units import DEGREE, Interval, Positive, quantity
from quietloop.runners.hardware.driver import Driver
from quietloop.runners.hardware.keeper import KeptDriver
from quietloop.runners.hardware.quanser import NoWatchdogError, QuanserDriver
from quietloop.runners.hardware.serial_line import SerialDriver
from quietloop.scenario import Scenario
from quietloop.scenario.explaining import Layer, explain
from quietloop.scenario.loading import read_table


class Card(NamedTuple):
    type: str
    counts_per_turn: tuple[int, int]


CARDS = {"aero": Card("quanser_aero_usb", (2048, 4096)), "aero2": Card("quanser_aero2_usb", (2880, 4096))}
BUNDLED = {
    "aero": {"device": "aero"},
    "aero2": {"device": "aero2"},
    "aero2-twin": {"device": "aero2", "identifier": "0@tcpip://localhost:18950"},
}

Sign = Literal[1, -1]


class Limits(Settings):
    """The voltage is clipped. Passing any other limit cuts the motors."""

    voltage: Annotated[Positive, Field(le=24)] = 18
    pitch: Annotated[Positive, Field(le=90 * DEGREE)] = 40 * DEGREE
    yaw: Positive = 180 * DEGREE
    pitch_rate: Annotated[Positive, Field(le=20)] = 3
    yaw_rate: Annotated[Positive, Field(le=20)] = 4
    command_age: Annotated[Interval, Field(le=10)] = 0.5
    reading_age: Annotated[Interval, Field(le=2.5)] = 0.1
    watchdog: Annotated[Interval, Field(ge=0.01, le=2.5)] = 0.1

    @model_validator(mode="before")
    @classmethod
    def _catch_bare_degrees(cls, table: object) -> object:
        for key, value in table.items() if isinstance(table, dict) else ():
            if key in ("pitch", "yaw") and _bare(value) >= 10:
                raise BadKey(key, f'a bare number is in radians; write "{value}deg", or "{value}rad" if you mean it')
        return table

    def breach(self, **values: float) -> str | None:
        """The first of `values` that is past the limit of its name, in words."""
        for key, value in values.items():
            if not abs(value) <= (limit := getattr(self, key)):
                return f"{key} reached {show(key, value)}, past limits.{key} = {show(key, limit)}"
        return None


def _bare(value: object) -> float:
    """A number without a unit, in quotes or not. Anything else gives 0."""
    try:
        return quantity(value, units={})
    except ValueError:
        return 0


def show(key: str, value: float) -> str:
    """A value of the quantity that the limit `key` bounds, in the unit that people use."""
    if key == "voltage":
        return f"{value:.1f} V"
    if key.startswith(("pitch", "yaw")):
        return f"{value / DEGREE:.1f} deg" + "/s" * key.endswith("rate")
    return f"{value * 1e3:.0f} ms"


class RigSettings(Settings):
    device: Annotated[Literal["aero", "aero2", "serial"], BeforeValidator(lambda name: str(name).lower())]
    identifier: Annotated[str, Field(coerce_numbers_to_str=True)] = "0"
    port: str | None = None
    baud: Annotated[int, Field(ge=115200, le=12_000_000)] = 115200  # Less cannot carry the sketch's reports.
    counts_per_turn: tuple[Positive, Positive] | None = None
    encoder_signs: tuple[Sign, Sign] = (1, 1)
    motor_signs: tuple[Sign, Sign] = (1, 1)
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _check(self) -> Self:
        is_serial = self.device == "serial"
        for key in ("identifier",) if is_serial else ("port", "baud", "counts_per_turn"):
            if key in self.model_fields_set:
                raise BadKey(key, f'does not apply to device "{self.device}"')
        for key in ("port", "counts_per_turn") if is_serial else ():
            if getattr(self, key) is None:
                raise BadKey(key, "is required for a serial rig")
        return self

    @property
    def counts(self) -> tuple[float, float]:
        return self.counts_per_turn or CARDS[self.device].counts_per_turn

    def model(self, scenario: Scenario) -> Aero:
        """The scenario's plant, provided that it can stand for this rig."""
        plant, name = scenario.plant, scenario.name
        if not isinstance(plant, Aero):
            raise InputError(
                f'{name}: plant.kind = "{plant.table()["kind"]}" is no model of a rig, and gains that suit it '
                'may damage one; start from extends = "aero" or "aero2"'
            )
        if self.device in CARDS and (plant.counts_per_turn != self.counts).any():
            raise InputError(
                f"{name}: its plant is not an {self.device}, whose counts_per_turn are {list(self.counts)}; "
                f'start from extends = "{self.device}"'
            )
        if scenario.loops != 1:
            raise InputError(f"{name}: loops = {scenario.loops}: a rig is one loop")
        if 2 * scenario.period > (least := min(self.limits.watchdog, self.limits.reading_age)):
            raise InputError(
                f"{name}: period = {scenario.period * 1e3:g} ms: must be at most {least * 500:g} ms, "
                "half of the rig's limits.watchdog and limits.reading_age"
            )
        return plant

    def open(self) -> Driver:
        watchdog = self.limits.watchdog
        if self.port is not None:
            return SerialDriver(self.port, self.baud, watchdog)
        open_card = partial(QuanserDriver, CARDS[self.device].type, self.identifier)
        try:
            return open_card(watchdog)
        except NoWatchdogError:
            return KeptDriver(partial(open_card, None), watchdog)


def load_rig(source: str) -> RigSettings:
    """A bundled name or a TOML file."""
    path = Path(source).expanduser()
    if path.is_file() or path.suffix:
        table = read_table(path)
    elif source.lower() in BUNDLED:
        table = BUNDLED[source.lower()]
    else:
        raise InputError(f"{source}: no such file, and no such bundled rig; {suggest(source, BUNDLED)}")
    try:
        return RigSettings(**table)
    except ValidationError as error:
        raise InputError(explain(error, [Layer(source, table)])) from None
