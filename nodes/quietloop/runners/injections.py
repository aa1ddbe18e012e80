"""The network node's side of `quietloop inject`."""

from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import ValidationError

from quietloop.parts.units import nanoseconds
from quietloop.roles.conditions import epochs
from quietloop.runners.notices import Confirmation, Injected, Injection
from quietloop.scenario.explaining import Layer, explain
from quietloop.scenario.model import MAX_CHANGES
from quietloop.scenario.network import LINKS, Change

if TYPE_CHECKING:
    from quietloop.runners.node import Node


class Injections:
    """Adds each requested change to the timeline and to the record, so that `sim` can replay it.

    The broker retains the changes, so that a restarted node goes on with the faults that the record names.
    """

    def __init__(self, node: "Node") -> None:
        self.node = node
        self._retained: Injected | None = None
        node.peer.listen("inject", self._on_request)
        node.peer.listen("inject/changes", self._on_changes)

    def reset(self) -> None:
        """Call this when the role has been built anew."""
        self.timeline = list(self.node.scenario.timeline)
        if self._retained and self._retained.run == self.node.peer.run:
            with suppress(ValidationError):
                self.timeline += [Change.model_validate(table) for table in self._retained.changes]
            self.node.role.follow(self.timeline)

    def _on_changes(self, payload: bytes, retained: bool) -> None:
        if retained:  # It comes on subscribing, and so before the manifest on which the node joins.
            self._retained = Injected.parse(payload)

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
            if len(self.timeline) >= MAX_CHANGES:
                return Confirmation(run=request.run, id=request.id, error=f"a run takes {MAX_CHANGES} changes")
            self.timeline.append(change)
            node.role.follow(self.timeline)
            node.courier.post(change=change.table())
            injected = [each.table() for each in self.timeline[len(node.scenario.timeline) :]]
            node.peer.publish("inject/changes", Injected(run=request.run, changes=injected).pack(), retain=True)
        stretches = epochs(node.scenario.network, self.timeline)
        faults = next(faults for start, faults in reversed(stretches) if start <= nanoseconds(change.at))
        return Confirmation(run=request.run, id=request.id, at=change.at, faults=dict(zip(LINKS, faults, strict=True)))
