"""Brain-emotional learning on the quadrotor, beside PID and PID with doubled gains."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from quietloop.analysis.reproduce.bench import Array, Bench, figure, signals, unless_diverged
from quietloop.analysis.reproduce.findings import Claim, Table, below, lower
from quietloop.parts.plants.quadrotor import HEIGHT, ROLL, YAW, Quadrotor, Y
from quietloop.record.run import Run

TITLE = "Nonlinear Intelligent Flight Control for Quadrotor Unmanned Helicopter"
ASSUMPTIONS = (
    "Our text of the paper has no equations, gains or figures. These verdicts are on a reconstruction from its prose.",
    "The craft is the OS4 model. It steps 1 m along each axis from hover, for 20 s at 10 ms.",
    "BEL starts as PID, and its reward is twice PID's output. With PID's own as the reward, it would stay PID.",
    "BEL thus tends towards twice PID's gains, so PID with doubled gains stands beside it.",
)

BEL, PID, DOUBLED, COLD = "BEL", "PID", "PID, gains doubled", "BEL, cold start, reward 1"
_FROZEN = {"controller.warm_start": True, "controller.amygdala_rate": 0, "controller.orbitofrontal_rate": 0}
LAWS: dict[str, dict[str, Any]] = {
    BEL: {},
    PID: _FROZEN,  # This is "cascade", and keeps any gains that the user has set.
    DOUBLED: _FROZEN | {"controller.scale": 2},
    COLD: {"controller.warm_start": False, "controller.reward": 1},
}


def settling(run: Run) -> Array:
    """When X, Y and H are last more than 2 % of the largest step away."""
    errors = np.abs(signals(run, "error.")[:YAW])
    outside = errors > 0.02 * errors[:, 0].max()
    return unless_diverged(run, (outside * (run.t + run.summary["period"])).max(1))


def overshoot(run: Run) -> Array:
    """Of the height, in %."""
    error = run["error.height"]
    return unless_diverged(run, 100 * (-error / error[0]).max())


def study(bench: Bench) -> Iterator[Table | Claim]:
    craft = bench.scenario("quadrotor")

    def fly(changes: dict[str, Any]) -> dict[str, Run]:
        return {name: bench.record(craft, law | changes) for name, law in LAWS.items()}

    push = 0.02 / cast(Quadrotor, craft.plant).roll_inertia * np.eye(6)[ROLL]
    torque = {"kind": "steps", "amplitude": push, "pattern": [0, 1], "hold": craft.duration / 2, "bandwidth": 1000}
    climb, descent = fly({}), fly({"reference.value": [-1, -1, -1, 0]})
    heavy, pushed = fly({"plant.model_error": 0.2}), fly({"plant.disturbance": torque, "settle": craft.duration / 2})

    rmse = {name: figure(run, "rmse")[:YAW] for name, run in climb.items()}
    yield Table(
        "A climb; X / Y / H",
        ("RMSE, m", "2 % settling, s", "H overshoot, %"),
        {name: [rmse[name], settling(run), overshoot(run)] for name, run in climb.items()},
    )
    upsets = {
        name: [figure(heavy[name], "rmse")[HEIGHT], figure(pushed[name], "peak_error_settled")[Y]] for name in LAWS
    }
    yield Table(
        "Other flights",
        ("descent: H RMSE, m", "H settling, s", "20 % heavier: H RMSE, m", "0.02 N m in roll: peak Y, m"),
        {name: [figure(run, "rmse")[HEIGHT], settling(run)[HEIGHT], *upsets[name]] for name, run in descent.items()},
    )

    def times(name: str) -> list[Array]:
        return [settling(flight[name]).max() for flight in (climb, descent)]

    yield Claim("BEL is more precise than PID", *lower("RMSE in X / Y / H", rmse[BEL], rmse[PID]))
    yield Claim("BEL is faster than PID", *lower("Settling in s, climb / descent", times(BEL), times(PID)))
    yield Claim(
        "BEL learns to fly from zero weights",
        *below("Settling in s from a cold start", settling(climb[COLD]), craft.duration / 2, "half the flight"),
    )
    what = "Error in m, with extra mass / under a roll torque"
    yield Claim("BEL is more robust than PID", *lower(what, upsets[BEL], upsets[PID]))
    yield Claim("BEL is more robust than PID with doubled gains", *lower(what, upsets[BEL], upsets[DOUBLED]), "ours")
    yield Claim("BEL climbs more precisely than PID", *lower("H RMSE", rmse[BEL][HEIGHT], rmse[PID][HEIGHT]), "ours")
