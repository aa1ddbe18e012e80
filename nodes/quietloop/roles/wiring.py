"""What a runner gives to a role."""

from dataclasses import dataclass
from functools import cached_property

from quietloop.native import Bound, Compiled
from quietloop.parts import WHOLE, Setup
from quietloop.parts.quantizers._partial import Partial
from quietloop.roles.logs import Journal
from quietloop.roles.messages import LANES, Message, topic
from quietloop.scenario import Scenario
from quietloop.scenario.network import LINKS


class Port(Compiled):
    """Hands each message to the `Receiver` of its lane."""

    def __init__(self, receiver: Bound) -> None:
        self.receivers = [receiver] * len(LANES)

    def receive(self, now: int, message: Message) -> None:
        self.receivers[message.lane].receive(now, message)


@dataclass(frozen=True)
class Wiring:
    scenario: Scenario
    receiver: Bound
    """The `Receiver` that takes whatever the role sends, unless `port` is given others."""
    journal: Journal
    name: str = "main"
    """The loop's name in topics, on which the size of a message depends."""
    patience: int = 0
    """Nanoseconds to wait for a tick's message before taking the tick as silent. Only real time needs any."""

    @cached_property
    def port(self) -> Port:
        return Port(self.receiver)

    def setup(self, loop: int, link: int | None = None) -> Setup:
        setup = self.scenario.setup.where(loop=loop)
        if link is None:
            return setup
        sizes = {**setup.sizes, "channel": len(self.scenario.channels[link])}
        return setup.where(link=LINKS[link], sizes=sizes, tolerance=self.scenario.plant.tolerances()[link])

    def quantizer(self, loop: int, link: int) -> Bound:
        scenario, quantizer = self.scenario, self.scenario.senders[link].quantizer
        if scenario.planner:
            channels = sum(signal.unit != WHOLE for signal in scenario.channels[link])
            quantizer = Partial(inner=quantizer, channels=channels, width=scenario.quantized(link))
        return self.setup(loop, link).start(quantizer)

    def topic_length(self, lane: int) -> int:
        return len(topic(self.name, 0, self.scenario.loops, LANES[lane].topic))
