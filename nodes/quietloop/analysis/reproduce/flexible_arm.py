"""The flexible arm on its square, with and without gravity, beside PD."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from quietloop.analysis.reproduce.bench import Array, Bench, rms, signals, unless_diverged
from quietloop.analysis.reproduce.findings import Claim, Table, below, lower
from quietloop.parts.controllers.singular_perturbation import SingularPerturbation
from quietloop.parts.plants.flexible_arm import LINK_RATE, MOTOR_RATE, STATES, FlexibleArm, Links
from quietloop.record.run import Run
from quietloop.scenario import Scenario, load

TITLE = (
    "Neural Network Adaptive Inverse Control of Flexible Joint Space Manipulator Considering the Influence of Gravity"
)
ASSUMPTIONS = (
    "The paper gives no M, c or G. Its inertias are those of uniform rods of 4.5 m, so we use those.",
    "The square runs from (2, -2.5) m to (7, 2.5) m, at 5 s a side, from rest. The step is 5 ms.",
    "It has no figures and no PD gains. Our PD is its law without the network and the robust term.",
    "We use z2 where (25) and (26) print the 4-vector (z1, z2). The gains are as printed.",
    "The law multiplies by M(q) + J, so it needs a model. We test how precise that has to be.",
)

G = 9.81
GRAVITIES = {"orbit": 0.0, "ground": G}
PATHS = {"constant speed": False, "smooth": True}
RBF, PD, PD_G = "RBF", "PD", "PD + G"
LAWS: dict[str, dict[str, Any]] = {
    RBF: {},
    PD: {"controller.learning": False},
    PD_G: {"controller.learning": False, "controller.assumed_gravity": G},
}
GOOD, WHY = 100, "2 % of the square's side"


def tip_error(scenario: Scenario, run: Run) -> Array:
    """At each tick, in mm."""
    arm = cast(FlexibleArm, scenario.plant)
    return unless_diverged(run, 1e3 * np.hypot(*(arm.tip(*signals(run)) - arm.tip(*signals(run, "reference.")))))


def states(run: Run) -> Array:
    return np.array([run[name] for name, _ in STATES])


def vibration(run: Run) -> Array:
    """The RMS rate at which each joint twists, in rad/s."""
    x = states(run)
    return unless_diverged(run, rms(x[MOTOR_RATE : MOTOR_RATE + 2] - x[LINK_RATE : LINK_RATE + 2]))


def uncertainty(scenario: Scenario, run: Run) -> Array:
    """What N should be, (23): -(M + J)^-1 (c + G) - r'' + k1 (q' - r'), less the impulses of r'' at the corners."""
    arm, k1 = cast(FlexibleArm, scenario.plant), cast(SingularPerturbation, scenario.controller.law).k1
    links, reference = Links(arm, arm.gravity), scenario.setup.start(scenario.reference)
    ticks, x = len(run.t), states(run).T.copy()
    M, torque, r = np.zeros((ticks, 2, 2)), np.zeros((ticks, 2, 1)), np.zeros((ticks, 3, 2))
    for k, t in enumerate(run.t):
        links.evaluate(x[k])
        reference.at(t, r[k])
        M[k], torque[k, :, 0] = links.M, links.c + links.G
    rigid = np.linalg.solve(M + arm.motor_inertia * np.eye(2), -torque)[:, :, 0]
    return np.asarray(rigid - r[:, 2] + k1 * (x[:, LINK_RATE : LINK_RATE + 2] - r[:, 1])).T


def study(bench: Bench) -> Iterator[Table | Claim]:
    arm = bench.scenario("flexible-arm")
    places = {place: load(arm, {"plant.gravity": gravity}) for place, gravity in GRAVITIES.items()}
    runs = {
        (path, place, law): bench.record(scenario, {**changes, "reference.smooth": smooth})
        for path, smooth in PATHS.items()
        for place, scenario in places.items()
        for law, changes in LAWS.items()
    }
    errors = {key: tip_error(arm, run) for key, run in runs.items()}
    yield Table(
        "Tip error in mm, RMS / peak",
        tuple(LAWS),
        {
            f"{path}, {place}": [[rms(errors[path, place, law]), errors[path, place, law].max()] for law in LAWS]
            for path in PATHS
            for place in places
        },
    )

    sharp = next(iter(PATHS))
    both = {law: np.array([rms(errors[sharp, place, law]) for place in places]) for law in LAWS}
    what = "RMS tip error in mm, in orbit / on the ground"
    yield Claim("One tuning tracks with and without gravity", *below(what, both[RBF], GOOD, WHY))
    yield Claim(
        "It copes with both better than PD does, with or without gravity compensation",
        *lower(
            "Its worse error in mm, beside that of PD / PD + G",
            [both[RBF].max()] * 2,
            [both[PD].max(), both[PD_G].max()],
        ),
    )
    misjudged = [
        max(rms(tip_error(arm, bench.record(scenario, {"plant.model_error": error}))) for error in (-0.2, 0.2))
        for scenario in places.values()
    ]
    yield Claim("It needs no precise model", *below(f"With masses 20 % off, {what}", misjudged, GOOD, WHY))

    laps = np.array_split(tip_error(arm, bench.record(places["orbit"], {"duration": 10 * arm.duration})), 10)
    yield Claim(
        "In orbit the error converges to zero",
        *below("RMS tip error in mm on the tenth lap", rms(laps[-1]), rms(laps[0]) / 2, "half that of the first"),
    )
    for place, scenario in places.items():
        run = runs[sharp, place, RBF]
        truth = uncertainty(scenario, run)
        misfit = unless_diverged(run, 100 * rms(signals(run, "controller.network_") - truth) / rms(truth))
        yield Claim(
            f"The network approximates the uncertainty ({place})",
            *below("RMS error per joint, in %", misfit, 20, "for a usable estimate"),
        )

    own, what = vibration(runs[sharp, "orbit", RBF]), "RMS rate of twist in orbit, in rad/s"
    undamped = vibration(bench.record(places["orbit"], {"controller.fast_gain": 0}))
    yield Claim("The fast term suppresses the joints' vibration", *lower(f"{what}, with it and without", own, undamped))
    yield Claim("It vibrates less than PD", *lower(what, own, vibration(runs[sharp, "orbit", PD])))
