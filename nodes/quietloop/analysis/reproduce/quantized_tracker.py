"""The quantized tracker's two gain sets, each beside no adaptation."""

from collections.abc import Iterator

import numpy as np

from quietloop.analysis.compare.trials import settled_error
from quietloop.analysis.reproduce.bench import Array, Bench, figure, signals, unless_diverged
from quietloop.analysis.reproduce.findings import Claim, Table, agrees, below, lower
from quietloop.scenario import Scenario, load

TITLE = (
    "Approximation-Based Quantized State Feedback Tracking of Uncertain Input-Saturated MIMO Nonlinear Systems "
    "with Application to 2-DOF Helicopter"
)
ASSUMPTIONS = (
    "The paper gives no reference, horizon or step: we use 18 and 12 deg, as sin(0.5 t) or as steps, for 40 s at 5 ms.",
    "Its MSE has no unit. We read it as deg^2, since in rad^2 it would mean RMS errors of 18 and 12 deg.",
    "The 81 centres on {-0.5, 0, 0.5}^4, their width of 0.5 and the cap of 2 on B are ours.",
    "It has no baseline, so the same gains without adaptation stand in.",
    "Its figures for the experimental gains are from a rig. Ours are simulated, so we pass no verdict on those.",
)

SIMULATION, EXPERIMENTAL = "simulation gains", "experimental gains"
PRINTED = {SIMULATION: (0.1044, 0.0435), EXPERIMENTAL: (0.0656, 0.0523)}
FIXED = ", no adaptation"
VARIANTS = {
    "": {},
    ", no network": {"controller.learning_rate": 0},
    FIXED: {"controller.learning_rate": 0, "controller.robust_rate": 0},
}
STEPS = {"reference": {"kind": "steps", "amplitude": ["18deg", "12deg"]}}
SMALL = "about two quantizer steps"
HALF_TURN = {"reference": {"kind": "constant", "value": [0, "180deg"]}, "duration": 20}


def study(bench: Bench) -> Iterator[Table | Claim]:
    sets = {
        SIMULATION: bench.scenario("quantized-tracker-simulation"),
        EXPERIMENTAL: bench.scenario("quantized-tracker"),
    }
    mse: dict[str, list[Array]] = {}
    for gains, scenario in sets.items():
        for variant, changes in VARIANTS.items():
            sine, steps = bench.record(scenario, changes), bench.record(scenario, {**changes, **STEPS})
            errors = figure(sine, "rmse"), figure(sine, "rmse_settled"), figure(steps, "rmse")
            mse[gains + variant] = [np.degrees(error) ** 2 for error in errors]
    yield Table(
        "MSE in deg^2, pitch / yaw",
        ("paper", "sine", "sine, settled", "steps"),
        {name: [PRINTED.get(name), *figures] for name, figures in mse.items()},
    )

    for gains in sets:
        worst = np.sqrt(np.max(mse[gains], 0))
        yield Claim(
            f"It tracks despite quantization, with the {gains}",
            *below("RMS error in deg, sine or steps", worst, 1, SMALL),
        )
        yield Claim(
            f"Adaptation makes up for the unknown dynamics, with the {gains}",
            *lower("MSE on the sine, with it and without", mse[gains][0], mse[gains + FIXED][0]),
        )
    yield Claim(
        "The simulation's MSE is as printed", *agrees("MSE on the sine", mse[SIMULATION][0], PRINTED[SIMULATION])
    )
    yield from saturation(bench, sets[EXPERIMENTAL])
    yield from long_run(bench, sets[SIMULATION])


def saturation(bench: Bench, scenario: Scenario) -> Iterator[Claim]:
    on, off = (bench.record(scenario, {**HALF_TURN, "controller.compensator": used}) for used in (True, False))
    yaw_mse = (np.degrees(figure(run, "rmse")[1]) ** 2 for run in (on, off))
    yield Claim(
        "The compensator improves tracking when the input saturates",
        *lower("Yaw MSE on a step of 180 deg, with it and without", *yaw_mse),
    )
    peak = unless_diverged(on, np.abs(signals(on, "controller.compensator_")).max())
    yield Claim(
        "The compensator's state phi stays bounded",
        *below("Peak |tanh(phi)| on that step", peak, 1, "at which phi is infinite"),
    )


def long_run(bench: Bench, scenario: Scenario) -> Iterator[Claim]:
    def last_error(changes: dict[str, float]) -> Array:
        hour = load(scenario, {"period": "10ms", "duration": 3600, "settle": 3500} | changes)
        return np.degrees(settled_error(bench.trials.run(hour)))

    what, why = "RMS error in deg after an hour at 10 ms", SMALL
    yield Claim("The error stays small for good", *below(what, last_error({"controller.robust_limit": 1e300}), 1, why))
    yield Claim("With our cap on B, the error stays small for good", *below(what, last_error({}), 1, why), "ours")
