"""The logic of the five roles. It is the same code under every clock: runners only move data and time.

A role has `receive(now, message)`, `step(now)` and `close()`, and sends through its port. At each instant
the roles step in the order of `ROUND`.
"""

from typing import Any

from quietloop.roles.actuator import Actuator
from quietloop.roles.controller import Controller
from quietloop.roles.fleet import Fleet
from quietloop.roles.lookout import Lookout
from quietloop.roles.network import Network
from quietloop.roles.plant import SimulatedPlant
from quietloop.roles.sensor import Sensor
from quietloop.roles.wiring import Wiring

ROUND = ("plant", "sensor", "network", "controller", "network", "actuator", "network")

_MEMBERS = {"plant": SimulatedPlant, "sensor": Sensor, "controller": Controller, "actuator": Actuator}


def build(role: str, wiring: Wiring) -> Any:
    if role == "network":
        return Network(wiring)
    if role == "sensor" and (law := wiring.scenario.planner):
        return Fleet([Lookout(wiring, loop, law) for loop in range(wiring.scenario.loops)])
    return Fleet([_MEMBERS[role](wiring, loop) for loop in range(wiring.scenario.loops)])
