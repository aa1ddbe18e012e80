"""The `adet` scenario's loop as array functions, for peers that take NumPy or jax.numpy as `np`."""

H = 0.005
NODES, ROOM = 20, 30


def drift_and_gain(np, x):
    a, s, c = 1.075 * 0.002**2, np.sin(x[0]), np.cos(x[0])
    inertia = np.array([0.0215 + a, 0.0237 + a * c * c])
    pitch = -1.075 * 9.8 * 0.002 * c - 0.0071 * x[2] - a * x[3] ** 2 * s * c
    yaw = -0.022 * x[3] + 2 * a * x[2] * x[3] * s * c
    return np.array([pitch, yaw]) / inertia, np.array([[0.022, 0.0221], [-0.0227, 0.0022]]) / inertia[:, None]


def plant_step(np, x, u):
    def slope(x):
        F, G = drift_and_gain(np, x)
        return np.concatenate([x[2:], 1.2 * F + (G * u).sum(1)])

    k1 = slope(x)
    k2 = slope(x + H / 2 * k1)
    k3 = slope(x + H / 2 * k2)
    return x + H / 6 * (k1 + 2 * k2 + 2 * k3 + slope(x + H * k3))


def initial_controller(np):
    centres = np.concatenate([np.outer(np.linspace(-1, 1, NODES), np.ones(4)), np.zeros((ROOM - NODES, 4))])
    pair, weights = np.zeros(2), np.zeros((2, ROOM))
    state = {"centres": centres, "nodes": np.array(float(NODES)), "M": np.zeros((ROOM, ROOM))}
    state |= {"theta": weights, "N": weights, "zeta": pair, "xf": pair, "af": pair, "v": pair, "w": pair + 0.5}
    return state | {"silence": np.array(1000.0), "sent": np.array(0.0)}


def controller_step(np, s, t, true_state):
    """Quantizer, CLINC, ADET and keep-alive. Returns the next state, and the input."""
    x, amplitude = 0.01 * np.floor(true_state / 0.01 + 0.5), np.radians(np.array([18.0, 12.0]))
    r, dr = amplitude * np.sin(t), amplitude * np.cos(t)
    F, G = drift_and_gain(np, x)
    index = np.arange(ROOM)
    distances = np.where(index < s["nodes"], ((x - s["centres"]) ** 2).sum(1), np.inf)
    phi, e1 = np.exp(-4 * distances), x[:2] - r
    e2 = x[2:] - dr + 5 * e1
    b = -F - (s["theta"] * phi).sum(1) - e1 - 15 * e2 + s["zeta"] - 5 * (x[2:] - dr) - r
    demand = np.array([G[1, 1] * b[0] - G[0, 1] * b[1], G[0, 0] * b[1] - G[1, 0] * b[0]])
    demand = demand / (G[0, 0] * G[1, 1] - G[0, 1] * G[1, 0])

    q = (0.05 + 0.55 * np.exp(-10 * (e1**2).sum())) * e1**2
    fire = (s["v"] - demand) ** 2 - q - 0.49 > s["w"]
    fire = fire | ((s["silence"] >= 40) & ~fire.any()) | (s["silence"] == 1000)
    v = np.where(fire, demand, s["v"])
    u = np.clip(v, -28, 28)

    middle = 0
    for _ in range(3):
        nearest = distances.argmin()
        middle, distances = middle + s["centres"][nearest] / 3, np.where(index == nearest, np.inf, distances)
    grows = (((x - middle) ** 2).sum() > 0.25) & (s["nodes"] < ROOM)
    af = (s["af"] + H * 2500 * (x[2:] - s["xf"])) / (1 + 70 * H + 2500 * H**2)
    misfit = (s["theta"][:, None, :] * s["M"]).sum(2) - s["N"]
    return {
        "centres": np.where((grows & (index == s["nodes"]))[:, None], middle + 0.8 * (x - middle), s["centres"]),
        "nodes": s["nodes"] + grows,
        "M": s["M"] + H * (np.outer(phi, phi) - s["M"]),
        "theta": s["theta"] + H * (np.outer(e2, phi) - 10 * misfit - s["theta"]),
        "N": s["N"] + H * (np.outer(s["af"] - F - (G * u).sum(1), phi) - s["N"]),
        "zeta": s["zeta"] + H * (u - v - 10 * s["zeta"]),
        "xf": s["xf"] + H * af,
        "af": af,
        "v": v,
        "w": np.maximum(0, s["w"] + H * (0.01 * (q - (v - demand) ** 2) - 0.1 * s["w"])),
        "silence": np.where(fire.any(), 1.0, s["silence"] + 1),
        "sent": s["sent"] + fire.any(),
    }, u
