"""What nodes tell each other about the run itself, as MessagePack maps. None of it is impaired or counted."""

from typing import Annotated, Any, Literal, Self

import msgpack
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from quietloop.record.summary import Status
from quietloop.runners.wire import RUN_IDS, unpack

Clock = Literal["realtime", "lockstep"]
Nanoseconds = Annotated[int, Field(ge=0, lt=2**62)]

MAX_NOTICE = 2**20


class Notice(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    version: Literal[1] = 1
    run: Annotated[int, Field(ge=RUN_IDS.start, lt=RUN_IDS.stop)]

    def pack(self) -> bytes:
        return msgpack.packb(vars(self))  # type: ignore[no-any-return]

    @classmethod
    def parse(cls, payload: bytes) -> Self | None:
        try:
            return cls.model_validate(unpack(payload)) if len(payload) <= MAX_NOTICE else None
        except ValidationError:
            return None


class Manifest(Notice):
    """From the plant, retained, and again at each heartbeat. `now` and `start` are on the plant's clock."""

    now: Nanoseconds
    start: Nanoseconds | None = None
    """When tick 0 is; None while the plant waits for the other nodes."""
    scenario: str | None = None
    """The scenario's hash; None from a plant that cannot know it."""
    clock: Clock = "realtime"
    status: Status | None = None
    """How the run ended; None until then."""
    reason: str = ""


class Presence(Notice):
    """From each node, at each heartbeat, once it is ready for this run."""

    done: bool = False
    metrics: bool = False
    """Whether the node serves its own metrics. If not, the recorder does."""


class Telemetry(Notice):
    """From each role to the recorder: rows of a table, an injected change, or word that nothing will follow."""

    node: int
    """Tells a restarted node from the one before."""
    seq: int
    table: str = ""
    heads: bytes = b""
    values: bytes = b""
    change: dict[str, Any] | None = None
    last: bool = False


class Injection(Notice):
    """To the network: a change of its faults from now on, with the keys of a timeline entry."""

    id: int
    change: dict[str, Any]


class Injected(Notice):
    """From the network to its successor, retained: the changes that have been injected into this run."""

    changes: list[dict[str, Any]]


class Confirmation(Notice):
    """The network's answer: the faults of each link from time `at`, or what was wrong."""

    id: int
    at: float = 0.0
    faults: dict[str, dict[str, Any]] = {}
    error: str = ""
