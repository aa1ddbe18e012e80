"""The network node's side of `quietloop inject`."""

from typing import TYPE_CHECKING

from pydantic import ValidationError

from quietloop.parts.units import nanoseconds
from quietloop.roles.conditions import epochs
from quietloop.runners.notices import Confirmation, Injection
from quietloop.scenario.explaining import Layer, explain
from quietloop.scenario.model import MAX_CHANGES
from quietloop.scenario.network import LINKS, Change

if TYPE_CHECKING:
    from quietloop.runners.node import Node


class Injections:
    """Adds each requested change to the timeline and to the record, so that `sim` can replay it."""

    def __init__(self, node: "Node") -> None:
        self.node = node
        node.peer.listen("inject", self._on_request)

    def reset(self) -> None:
        self.timeline = list(self.node.scenario.timeline)

    def _on_request(self, payload: bytes, retained: bool) -> None:
        request, peer = Injection.parse(payload), self.node.peer
        if request and not retained and request.run == peer.run and not peer.is_over:
            peer.publish("inject/reply", self._apply(request).pack())

    def _apply(self, request: Injection) -> Confirmation:
        node, manifest = self.node, self.node.peer.manifest
        now = max(node.now, node.peer.now() if manifest and manifest.clock == "realtime" else 0)
        table = request.change | {"at": (now + 1) / 1e9}  # What has left at `now` is already decided.
        try:
            change = Change.model_validate(table)
        except ValidationError as error:
            return Confirmation(run=request.run, id=request.id, error=explain(error, [Layer("inject", table)]))
        if change.given() or change.clear:
            if len(self.timeline) == MAX_CHANGES:
                return Confirmation(run=request.run, id=request.id, error=f"a run takes {MAX_CHANGES} changes")
            self.timeline.append(change)
            node.role.follow(self.timeline)
            node.courier.post(change=change.table())
        stretches = epochs(node.scenario.network, self.timeline)
        faults = next(faults for start, faults in reversed(stretches) if start <= nanoseconds(change.at))
        return Confirmation(run=request.run, id=request.id, at=change.at, faults=dict(zip(LINKS, faults, strict=True)))
