"""A part is validated parameters, an explicit state and a few methods that read like its equations.

Each family (plants, references, quantizers, triggers, controllers, players, links) is a package whose
`__init__` states the contract, with one file per kind. No part touches a socket, a clock or a global random
generator.
"""

import dataclasses
from collections.abc import Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from pydantic import ModelWrapValidatorHandler, model_validator

from quietloop.native import Bound, bind
from quietloop.parts import catalog
from quietloop.parts.own import classes, guard
from quietloop.parts.settings import BadKey, Settings

if TYPE_CHECKING:
    from quietloop.parts.plants import Plant
    from quietloop.parts.references import Reference


class State(SimpleNamespace):
    """What a part remembers or has worked out in advance: numbers, arrays and other started parts."""


class Signal(NamedTuple):
    name: str
    unit: str = ""


MAX_CHANNELS = 62
"""Which channels fired is one integer in a message."""
WHOLE = "level"
"""The unit of a link's last channels if they are whole numbers already, which its quantizer leaves alone."""


class Part(Settings):
    """In a part's methods `self` holds the parameters. Only `state` and the output arrays may change."""

    compiled: ClassVar[bool] = True
    """Whether Numba compiles the methods of the family's contract. If not, they may use any library.

    A user's part is plain Python unless it says `compiled = True`.
    """

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        if classes.is_own(cls):
            classes.adopt(cls)

    def init(self, setup: "Setup") -> State:
        """The state at time 0. This always runs as plain Python."""
        return State()

    @classmethod
    def family(cls) -> type["Part"]:
        return next(base for base in cls.__mro__ if Part in base.__bases__)

    @model_validator(mode="wrap")
    @classmethod
    def _choose_kind(cls, table: Any, validate: ModelWrapValidatorHandler[Self]) -> Any:
        if cls is not cls.family() or not isinstance(table, dict | str):
            return validate(table)
        parameters = {"kind": table} if isinstance(table, str) else dict(table)
        if not isinstance(kind := parameters.pop("kind", None), str):
            raise BadKey("kind", f"choose from {', '.join(catalog.kinds(cls))}")
        part = catalog.find(cls, kind).model_validate(parameters)
        if classes.is_own(type(part)):
            part.check_own()
        return part

    def check_own(self) -> None:
        """Raise `BadKey` if this part, which a user wrote, does not keep its family's contract."""
        classes.check(self)

    def parameters(self) -> dict[str, Any]:
        return super().table()

    def table(self) -> dict[str, Any]:
        return {"kind": catalog.kind_of(type(self)), **self.parameters()}


@dataclasses.dataclass(frozen=True)
class Setup:
    """What a part may know about its loop."""

    period: float
    """Seconds between ticks."""
    model: "Plant"
    """The plant as its designer knows it: without model error, disturbance or noise."""
    reference: "Reference"
    sizes: Mapping[str, int]
    """How many there are of each: "state", "input", "output", "measurement" and, on a link, "channel"."""
    seed: int
    loop: int = 0
    loops: int = 1
    """This is number `loop` of the `loops` that share the network."""
    link: str = ""
    """For a part on a link: "uplink" or "downlink"."""
    tolerance: float = 0.0
    """On a link: a deviation that its receiver can typically bear. Triggers scale their defaults to it."""
    estimated: bool = False
    """For a controller: whether an observer hands it the model's whole state in place of the measurements."""

    def where(self, **changes: Any) -> "Setup":
        return Setup(**vars(self) | changes)

    def start(self, part: Part) -> Bound:
        """`part` with a fresh state. Call its methods without their `state` argument."""
        key = id(part), *self.sizes.items()
        if known := _STATELESS.get(key):
            return known[1]
        sized = part.model_copy(update=part.sized(self.sizes))
        if classes.is_own(type(part)):
            return guard.start(sized, self)
        started = bind(part.family(), sized, sized.init(self), compiled=part.compiled)
        if type(part).init is Part.init:
            if len(_STATELESS) == 100:
                _STATELESS.clear()
            _STATELESS[key] = part, started  # Holding the part keeps its id from being used again.
        return started


_STATELESS: dict[tuple[Any, ...], tuple[Part, Bound]] = {}
"""A part without a state can serve many loops and runs, which spares a fifth of a run's set-up."""
