"""The bench check: is the rig wired as the model assumes, and is this computer quick enough?"""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from threading import Event
from typing import NamedTuple

import numpy as np

from quietloop.errors import RunError
from quietloop.parts.units import DEGREE
from quietloop.runners.hardware.diagnosis import Finding, flipped, judge_response
from quietloop.runners.hardware.driver import OFF, Pair
from quietloop.runners.hardware.guard import AXES
from quietloop.runners.hardware.keeper import KeptDriver
from quietloop.runners.hardware.rig import Rig
from quietloop.runners.hardware.settings import RigSettings, show
from quietloop.scenario import Scenario

PULSE = 0.6
"""Each rotor gets this many seconds forwards, as many backwards, and as many off."""
PULSE_ROOM = 25 * DEGREE
"""The motors are cut beyond this angle, if the rig's own limits are wider."""
HAND_TIME, HAND_ANGLE = 15.0, 8 * DEGREE
HAND_MOVES = ("Raise the front rotor by hand.", "Let it down, then turn the body counter-clockwise, seen from above.")


class Tick(NamedTuple):
    time: float
    lateness: float
    work: float
    age: float
    angles: Pair
    volts: Pair


def check(
    settings: RigSettings, scenario: Scenario, arm: bool, tell: Callable[[str], None], stop: Event
) -> Iterator[Finding]:
    """Unarmed, it has the user move each axis by hand. Armed, it pulses each rotor at a third of full voltage."""
    limits = settings.limits
    room = {"pitch": min(limits.pitch, PULSE_ROOM), "yaw": min(limits.yaw, 2 * PULSE_ROOM)}
    with closing(Rig(settings.model_copy(update={"limits": limits.model_copy(update=room)}), scenario, arm)) as rig:
        keeper = "a second process, as the card has none" if isinstance(rig.driver, KeptDriver) else "the device's"
        yield Finding("watchdog", True, f"{keeper}, {show('watchdog', limits.watchdog)}")
        if unrest := rig.unrest():
            yield Finding("rest", False, unrest, "Let the rig settle. If it is still, check the encoder's cable.")
            return
        yield Finding("rest", True, "both encoders are steady")
        if arm:
            tell("ARMED: stand clear. Each rotor turns for a second.")
            yield from _pulse(rig, scenario, stop)
        else:
            loop = _loop(rig, scenario.period, lambda _: OFF, stop)
            yield judge_timing(_until(loop, 2.0), scenario.period, settings)
            for axis, move in enumerate(HAND_MOVES):
                tell(move)
                yield _follow_hand(loop, axis, settings)


def _loop(rig: Rig, period: float, volts: Callable[[float], Pair], stop: Event) -> Iterator[Tick]:
    start, due = time.perf_counter(), 0.0
    while not stop.is_set():
        time.sleep(max(0.0, start + due - time.perf_counter()))
        now = time.perf_counter() - start
        pitch, yaw = rig.measure(now)[:2].tolist()
        rig.guard.command(now, volts(now), age=0.0)
        applied = rig.drive(now)
        yield Tick(now, now - due, time.perf_counter() - start - now, rig.age, (pitch, yaw), applied)
        due = (now // period + 1) * period
    raise RunError("interrupted")


def _until(loop: Iterator[Tick], end: float) -> list[Tick]:
    ticks = [next(loop)]
    while ticks[-1].time < end:
        ticks.append(next(loop))
    return ticks


def _pulse(rig: Rig, scenario: Scenario, stop: Event) -> Iterator[Finding]:
    level = rig.guard.full_voltage / 3
    steps = [(level, 0.0), (-level, 0.0), OFF, (0.0, level), (0.0, -level), OFF]
    try:
        loop = _loop(rig, scenario.period, lambda now: steps[min(int(now / PULSE), len(steps) - 1)], stop)
        ticks = _until(loop, len(steps) * PULSE)
    except RunError as error:
        if not (rig.guard.fault or "").startswith(AXES):
            raise
        advice = "If it swung too far, it is stronger than its model: lower limits.voltage."
        yield Finding("response", False, f"under {show('voltage', level)}, {error}", advice)
        return
    finally:
        rig.close()
    yield judge_timing(ticks, scenario.period, rig.settings)
    times, *_, angles, volts = map(np.array, zip(*ticks, strict=True))
    yield from judge_response(rig.settings, scenario, times, volts, angles)


def judge_timing(ticks: list[Tick], period: float, settings: RigSettings) -> Finding:
    busy = np.array([tick.lateness + tick.work for tick in ticks])
    work, age = np.median([tick.work for tick in ticks]), max(tick.age for tick in ticks[1:] or ticks)
    missed = float(np.mean(busy > period))
    found = (
        f"{missed:.1%} of {period * 1e3:g} ms ticks missed, the worst done after {busy.max() * 1e3:.1f} ms; "
        f"the device takes {work * 1e3:.2f} ms; readings up to {age * 1e3:.0f} ms old"
    )
    advice = ""
    if work > period / 2:
        advice = "The device is too slow for this period. Lengthen it, or plug the rig in without a hub."
    elif missed > 0.02 or busy.max() > settings.limits.watchdog / 2:
        advice = "Close other programs and turn off power saving, or lengthen the period."
    elif age > settings.limits.reading_age / 2:
        advice = "Set the serial adapter's latency timer to 1 ms, and check the cable."
    return Finding("timing", not advice, found, advice)


def _follow_hand(loop: Iterator[Tick], axis: int, settings: RigSettings) -> Finding:
    name, first = f"{AXES[axis]} encoder", next(loop)
    moved, other = 0.0, 0.0
    for tick in loop:
        moved = tick.angles[axis] - first.angles[axis]
        other = max(other, abs(tick.angles[1 - axis] - first.angles[1 - axis]))
        # Letting go of pitch moves it too, so the other encoder counts only if this one never does.
        if abs(moved) > HAND_ANGLE or tick.time > first.time + HAND_TIME:
            break
    if moved > HAND_ANGLE:
        return Finding(name, True, "counts the right way")
    if moved < -HAND_ANGLE:
        return Finding(name, False, "counts backwards", f"Set encoder_signs = {flipped(settings.encoder_signs, axis)}.")
    if other > HAND_ANGLE:
        return Finding(name, False, f"only {AXES[1 - axis]} moved", "Check its plug, and whether the two are swapped.")
    found = f"moved by {show('pitch', abs(moved))} in {HAND_TIME:g} s"
    return Finding(name, False, found, "Move it further. Check that the axis is unlocked and the encoder plugged in.")
