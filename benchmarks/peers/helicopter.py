"""What the simulating peers share: the constants of the `adet` scenario, and the plant's equations on scalars.

Each peer's `build(ticks)` returns a function that gives the pitch at each tick and the number of commands sent.
"""

import math

import numpy as np

H = 0.005
NODES, ROOM = 20, 30
START = np.array([0.05, 0.2, 0, 0])
AMPLITUDE = np.radians([18.0, 12.0])
G = np.array([[0.022, 0.0221], [-0.0227, 0.0022]])


def centres():
    return np.concatenate((np.outer(np.linspace(-1, 1, NODES), np.ones(4)), np.zeros((ROOM - NODES, 4))))


def drift_and_inertia(sin, cos, dp, dy):
    a = 1.075 * 0.002**2
    drift = (
        -1.075 * 9.8 * 0.002 * cos - 0.0071 * dp - a * dy * dy * sin * cos,
        -0.022 * dy + 2 * a * dp * dy * sin * cos,
    )
    return drift, (0.0215 + a, 0.0237 + a * cos * cos)


def accelerations(p, dp, dy, u0, u1):
    (f0, f1), (j0, j1) = drift_and_inertia(math.sin(p), math.cos(p), dp, dy)
    return (1.2 * f0 + 0.022 * u0 + 0.0221 * u1) / j0, (1.2 * f1 - 0.0227 * u0 + 0.0022 * u1) / j1


def plant_step(p, y, dp, dy, u0, u1):
    a1, b1 = accelerations(p, dp, dy, u0, u1)
    a2, b2 = accelerations(p + H / 2 * dp, dp + H / 2 * a1, dy + H / 2 * b1, u0, u1)
    a3, b3 = accelerations(p + H / 2 * (dp + H / 2 * a1), dp + H / 2 * a2, dy + H / 2 * b2, u0, u1)
    a4, b4 = accelerations(p + H * (dp + H / 2 * a2), dp + H * a3, dy + H * b3, u0, u1)
    return (
        p + H * (dp + H / 6 * (a1 + a2 + a3)),
        y + H * (dy + H / 6 * (b1 + b2 + b3)),
        dp + H / 6 * (a1 + 2 * a2 + 2 * a3 + a4),
        dy + H / 6 * (b1 + 2 * b2 + 2 * b3 + b4),
    )


def command(t, x, learnt, s):
    """Backstepping, ADET and the filters. Returns the input, e2, dFr and the next `s`, of which the last is `sent`."""
    p, y, dp, dy = x
    zeta0, zeta1, xf0, xf1, af0, af1, v0, v1, w0, w1, silence, sent = s
    (f0, f1), (j0, j1) = drift_and_inertia(math.sin(p), math.cos(p), dp, dy)
    sin, cos, r0, r1 = math.sin(t), math.cos(t), math.radians(18.0), math.radians(12.0)
    e0, e1, d0, d1 = p - r0 * sin, y - r1 * sin, dp - r0 * cos, dy - r1 * cos
    b0 = j0 * (zeta0 - learnt[0] - 76 * e0 - 20 * d0 - r0 * sin) - f0
    b1 = j1 * (zeta1 - learnt[1] - 76 * e1 - 20 * d1 - r1 * sin) - f1
    determinant = 0.022 * 0.0022 + 0.0221 * 0.0227
    c0, c1 = (0.0022 * b0 - 0.0221 * b1) / determinant, (0.022 * b1 + 0.0227 * b0) / determinant

    share = 0.05 + 0.55 * math.exp(-10 * (e0 * e0 + e1 * e1))
    q0, q1 = share * e0 * e0, share * e1 * e1
    fire0, fire1 = (v0 - c0) ** 2 - q0 - 0.49 > w0, (v1 - c1) ** 2 - q1 - 0.49 > w1
    if t == 0 or (silence >= 40 and not (fire0 or fire1)):
        fire0 = fire1 = True
    v0, v1 = c0 if fire0 else v0, c1 if fire1 else v1
    u0, u1 = min(max(v0, -28.0), 28.0), min(max(v1, -28.0), 28.0)

    unexplained = af0 - (f0 + 0.022 * u0 + 0.0221 * u1) / j0, af1 - (f1 - 0.0227 * u0 + 0.0022 * u1) / j1
    lag = 1 + 70 * H + 2500 * H**2
    af0, af1 = (af0 + H * 2500 * (dp - xf0)) / lag, (af1 + H * 2500 * (dy - xf1)) / lag
    s = (
        zeta0 + H * (u0 - v0 - 10 * zeta0), zeta1 + H * (u1 - v1 - 10 * zeta1),
        xf0 + H * af0, xf1 + H * af1, af0, af1, v0, v1,
        max(0.0, w0 + H * (0.01 * (q0 - (v0 - c0) ** 2) - 0.1 * w0)),
        max(0.0, w1 + H * (0.01 * (q1 - (v1 - c1) ** 2) - 0.1 * w1)),
        1.0 if fire0 or fire1 else silence + 1, sent + (fire0 or fire1),
    )  # fmt: skip
    return (u0, u1), (d0 + 5 * e0, d1 + 5 * e1), unexplained, s


FIRST = (0.0,) * 8 + (0.5, 0.5, 0.0, 0.0)


def grow(x, distances, centres, nodes):
    """Add a centre if the mean of the nearest three is far from `x`, and return the number of nodes."""
    nearest = np.argsort(distances[:nodes])
    middle = (centres[nearest[0]] + centres[nearest[1]] + centres[nearest[2]]) / 3
    if nodes == ROOM or ((x - middle) ** 2).sum() <= 0.25:
        return nodes
    centres[nodes] = middle + 0.8 * (x - middle)
    return nodes + 1
