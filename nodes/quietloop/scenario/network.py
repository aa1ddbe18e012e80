"""The tables `[network]`, `[[timeline]]` and `[channel]`."""

import math
from typing import Annotated, Literal

from pydantic import Field

from quietloop.parts.links import Link
from quietloop.parts.links.direct import Direct
from quietloop.parts.settings import Settings
from quietloop.parts.units import BitRate, Interval, Number, Seconds, SecondsOrOff, Share

LinkName = Literal["uplink", "downlink"]
LINKS: tuple[LinkName, ...] = ("uplink", "downlink")
Distribution = Literal["uniform", "normal", "pareto"]


class Faults(Settings):
    """What happens to each message on one link, one way. A key that is left out changes nothing."""

    delay: Seconds | None = None
    jitter: Seconds | None = None
    distribution: Distribution | None = None
    reorder: bool | None = None
    loss: Share | None = None
    burst: Annotated[Number, Field(ge=1)] | None = None
    duplicate: Share | None = None
    outage: bool | None = None

    def given(self) -> dict[str, float | str]:
        return {key: value for key in Faults.model_fields if (value := getattr(self, key)) is not None}


class OneLink(Faults):
    model: Link | None = None


class Network(OneLink):
    """Both links. `uplink` and `downlink` override."""

    delay: Seconds = 0
    jitter: Seconds = 0
    distribution: Distribution = "uniform"
    reorder: bool = False
    loss: Share = 0
    duplicate: Share = 0
    outage: bool = False
    model: Link = Direct()
    uplink: OneLink = OneLink()
    downlink: OneLink = OneLink()


class Change(Faults):
    """Faults that hold from `at` for `duration`. `clear` first ends all earlier changes."""

    at: Seconds
    duration: SecondsOrOff = math.inf
    link: LinkName | None = None
    clear: bool = False


class Channel(Settings):
    """One medium that carries both links of every loop, one message at a time."""

    rate: BitRate
    overhead: Annotated[int, Field(ge=0, le=65535)] = 40
    """Bytes that each message takes beyond its MQTT packet; by default, the TCP and IPv4 headers."""
    queue: Annotated[int, Field(ge=1, le=10_000)] = 64
    """Messages that may wait: in all under "fifo", otherwise for each sender."""
    access: Literal["fifo", "priority", "tdma"] = "fifo"
    slot: Interval | None = None
    """Under "tdma", each sender's turn; by default, long enough for a typical message of either link."""
    background: Share = 0
    """The share of the rate that other traffic asks for, in Poisson arrivals."""
    background_size: Annotated[int, Field(ge=1, le=65535)] = 100
    """Bytes on the medium for each of those messages."""
