"""Reads the wiring from a rig's response: of all the ways to wire the model, which one moves most like it?"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quietloop.native import Matrix, Vector
from quietloop.parts.integrator import Integrator
from quietloop.parts.units import DEGREE
from quietloop.runners.hardware.guard import AXES, ROTORS
from quietloop.runners.hardware.settings import RigSettings, show
from quietloop.scenario import Scenario

LEAST_SWING = 0.3 * DEGREE
LEAST_LIKENESS = 0.75
"""The correlation with the model, averaged over the axes, below which a response is not understood."""
MOST_GAIN = 2.5
"""A rig may move this many times as far as its model, or as little."""


class Finding(NamedTuple):
    name: str
    ok: bool
    found: str
    advice: str = ""


class Hookup(NamedTuple):
    motors: tuple[int, ...] = (1, 1)
    """For each output: 1 as it should be, -1 reversed, 0 dead."""
    motors_swapped: bool = False
    encoders: tuple[int, ...] = (1, 1)
    encoders_swapped: bool = False

    def faults(self) -> int:
        wrong = sum(sign != 1 for sign in self.motors + self.encoders)
        return wrong + self.motors_swapped + self.encoders_swapped


def flipped(signs: tuple[int, ...], *which: int) -> list[int]:
    return [-sign if index in which else sign for index, sign in enumerate(signs)]


def predict(scenario: Scenario, times: Vector, volts: Matrix) -> Matrix:
    """The model's pitch and yaw at `times`, from rest."""
    integrator, x = Integrator(scenario.plant, scenario.setup), np.zeros(scenario.setup.sizes["state"])
    angles = np.zeros((len(times), 2))
    for k, span in enumerate(np.diff(times).tolist()):
        integrator.advance(float(times[k]), span, x, np.array(volts[k], float))
        angles[k + 1] = x[:2]
    return angles


def judge_response(
    settings: RigSettings, scenario: Scenario, times: Vector, volts: Matrix, angles: Matrix
) -> Iterator[Finding]:
    swings = np.ptp(angles, axis=0)
    if still := [name for name, swing in zip(AXES, swings, strict=True) if swing < LEAST_SWING]:
        suspects = "the amplifier's power" if len(still) == 2 else "both rotors"
        advice = f"Check the axis locks, the encoder's plug and {suspects}."
        yield Finding("response", False, f"{' and '.join(still)} did not move", advice)
        return

    def likeness(fit: tuple[Hookup, Matrix]) -> float:
        # Rates, since an angle's slow drift says more about balance and friction than about wiring.
        a, b = (np.diff(series[:: max(1, len(times) // 36)], axis=0) for series in (fit[1], angles))
        return float(np.mean((a * b).sum(0) / np.sqrt((a * a).sum(0) * (b * b).sum(0) + 1e-30)))

    # A rig and its mirror image respond alike, so the simpler explanation wins a tie.
    hookup, expected = best = max(_fits(scenario, times, volts), key=lambda fit: likeness(fit) - 0.02 * fit[0].faults())
    if likeness(best) < LEAST_LIKENESS:
        advice = "Check the rotors' mounting and the balance, and that the scenario's plant describes this rig."
        yield Finding("wiring", False, f"no wiring of the model fits (correlation {likeness(best):.2f})", advice)
    elif hookup.faults():
        yield _explain(hookup, settings)
    else:
        yield Finding("wiring", True, f"motors and encoders agree with the model (correlation {likeness(best):.2f})")
        for name, swing, modelled in zip(AXES, swings, np.ptp(expected, axis=0), strict=True):
            found = f"swung {show(name, swing)}, the model {show(name, modelled)}"
            ok = bool(1 / MOST_GAIN <= swing / modelled <= MOST_GAIN)
            advice = "Check counts_per_turn, the supply and the propellers; else correct the scenario's plant."
            yield Finding(f"{name} response", ok, found, "" if ok else advice)


def _fits(scenario: Scenario, times: Vector, volts: Matrix) -> Iterator[tuple[Hookup, Matrix]]:
    either = (False, True)
    for motors, motors_swapped in itertools.product(itertools.product((1, -1, 0), repeat=2), either):
        angles = predict(scenario, times, (volts * motors)[:, :: -1 if motors_swapped else 1])
        for encoders, encoders_swapped in itertools.product(itertools.product((1, -1), repeat=2), either):
            hookup = Hookup(motors, motors_swapped, encoders, encoders_swapped)
            yield hookup, angles[:, :: -1 if encoders_swapped else 1] * encoders


def _explain(hookup: Hookup, settings: RigSettings) -> Finding:
    if 0 in hookup.motors:
        found = f"the {ROTORS[hookup.motors.index(0)]} rotor has no effect"
        return Finding("wiring", False, found, "Check its plug, its amplifier and its propeller.")
    swaps = {"motors": hookup.motors_swapped, "encoders": hookup.encoders_swapped}
    if swapped := " and the ".join(name for name, is_swapped in swaps.items() if is_swapped):
        return Finding("wiring", False, f"the {swapped} are swapped", "Swap their plugs, and check again.")
    culprits, changes = [], []
    for kind, names, signs in (("motor", ROTORS, hookup.motors), ("encoder", AXES, hookup.encoders)):
        if wrong := [index for index, sign in enumerate(signs) if sign < 0]:
            culprits += [f"the {names[index]} {kind}" for index in wrong]
            changes.append(f"{kind}_signs = {flipped(getattr(settings, f'{kind}_signs'), *wrong)}")
    advice = f"Set {' and '.join(changes)} in the rig file. The check without --arm confirms the encoders."
    return Finding("wiring", False, f"reversed: {' and '.join(culprits)}", advice)
