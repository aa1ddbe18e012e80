import numpy as np
import pytest

from support import helicopter_slope, sim, summary

EXACT = {"sensor.quantizer.kind": "none"}


def plain_loop(ticks, h=0.005):
    """The helicopter under all of CLINC and per-channel ADET on an ideal network, as one loop."""
    x, amplitude = np.array([0.05, 0.2, 0, 0]), np.radians([18, 12])
    centres = np.outer(np.linspace(-1, 1, 20), np.ones(4))
    theta, N, M = np.zeros((20, 2)), np.zeros((20, 2)), np.zeros((20, 20))
    zeta, xf, af, v = np.zeros((4, 2))
    w, states, sent = np.full(2, 0.5), [], 0
    for k in range(ticks):
        states.append(x)
        r, dr = amplitude * np.sin(k * h), amplitude * np.cos(k * h)
        F = helicopter_slope(x, [0, 0])[2:]
        G = np.array([helicopter_slope(x, unit)[2:] - F for unit in np.eye(2)]).T
        e1, phi = x[:2] - r, np.exp(-np.sum((x - centres) ** 2, axis=1) / 0.25)
        e2 = x[2:] - dr + 5 * e1
        demand = np.linalg.solve(G, -F - theta.T @ phi - e1 - 15 * e2 + zeta - 5 * (x[2:] - dr) - r)
        q = (0.05 + 0.55 * np.exp(-10 * e1 @ e1)) * e1**2
        fire = ((v - demand) ** 2 - q - 0.7**2 > w) | (k == 0)
        v, sent = np.where(fire, demand, v), sent + fire.any()
        w = np.maximum(0, w + h * (-0.1 * w + 0.01 * (q - (v - demand) ** 2)))
        u = np.clip(v, -10, 10)

        zeta = zeta + h * (-10 * zeta + u - v)
        theta = theta + h * (np.outer(phi, e2) - 10 * (M @ theta - N) - theta)
        M, N = M + h * (np.outer(phi, phi) - M), N + h * (np.outer(phi, af - F - G @ u) - N)
        af = (af + h * 50**2 * (x[2:] - xf)) / (1 + 2 * 0.7 * 50 * h + (50 * h) ** 2)
        xf = xf + h * af
        middle = centres[np.argsort(np.sum((x - centres) ** 2, axis=1))[:3]].mean(0)
        if np.linalg.norm(x - middle) > 0.3 and len(centres) < 30:
            centres = np.vstack([centres, middle + 0.8 * (x - middle)])
            theta, N, M = np.pad(theta, ((0, 1), (0, 0))), np.pad(N, ((0, 1), (0, 0))), np.pad(M, (0, 1))

        k1 = helicopter_slope(x, u, 1.2)
        k2 = helicopter_slope(x + h / 2 * k1, u, 1.2)
        k3 = helicopter_slope(x + h / 2 * k2, u, 1.2)
        x = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + helicopter_slope(x + h * k3, u, 1.2))
    return np.array(states), sent, len(centres)


def test_the_ideal_network_loop_is_a_plain_loop():
    controller = {"keep_alive": "off", "growth_distance": 0.3}
    run = sim(EXACT | {"duration": "6s", "controller": controller, "plant.limit": 10})
    states, sent, nodes = plain_loop(1200)
    assert np.column_stack([run[name] for name in ("pitch", "yaw", "pitch_rate", "yaw_rate")]) == pytest.approx(
        states, abs=1e-9
    )
    assert run.summary["links"]["downlink"]["sent"] == sent
    assert run["controller.nodes"][-1] == nodes > 20
    assert run.summary["saturated_ticks"] > 0


def test_each_kind_of_learning_lowers_the_error():
    none, plain, composite = (
        summary(EXACT | switches, "periodic")["rmse_settled"][0]
        for switches in ({"controller.learning": False}, {"controller.composite": False}, {})
    )
    assert none > plain > 3 * composite


def test_without_growth_the_network_keeps_its_size():
    assert set(sim({"controller.growth": False})["controller.nodes"]) == {20}


def test_the_compensator_acts_only_under_saturation():
    def digests(limit):
        return {summary({"plant.limit": limit, "controller.compensator": on})["digest"] for on in (True, False)}

    assert (len(digests(28)), len(digests(5))) == (1, 2)
