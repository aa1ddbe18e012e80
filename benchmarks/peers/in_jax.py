"""The `adet` scenario's loop in JAX: one `lax.scan`, or a `vmap` of it."""

import os

import numpy as np

# XLA then compiles the whole loop as one kernel, which doubles its speed. One thread takes the least CPU time.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000 "
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"
)
import jax
import jax.numpy as jnp
from peers.helicopter import AMPLITUDE, NODES, ROOM, START, G, H, centres, drift_and_inertia

jax.config.update("jax_enable_x64", True)


def plant_step(x, u):
    torque = (G * u).sum(1)

    def slope(x):
        drift, inertia = map(jnp.array, drift_and_inertia(jnp.sin(x[0]), jnp.cos(x[0]), x[2], x[3]))
        return jnp.concatenate([x[2:], (1.2 * drift + torque) / inertia])

    k1 = slope(x)
    k2 = slope(x + H / 2 * k1)
    k3 = slope(x + H / 2 * k2)
    return x + H / 6 * (k1 + 2 * k2 + 2 * k3 + slope(x + H * k3))


def grow(x, distances, centres, nodes):
    index, middle = jnp.arange(ROOM), 0
    for _ in range(3):
        nearest = distances.argmin()
        middle, distances = middle + centres[:, nearest] / 3, jnp.where(index == nearest, jnp.inf, distances)
    grows = (((x - middle) ** 2).sum() > 0.25) & (nodes < ROOM)
    return jnp.where(grows & (index == nodes), (middle + 0.8 * (x - middle))[:, None], centres), nodes + grows


def tick(s, t, is_batched):
    x = 0.01 * jnp.floor(s["x"] / 0.01 + 0.5)
    r, dr = AMPLITUDE * jnp.sin(t), AMPLITUDE * jnp.cos(t)
    drift, inertia = map(jnp.array, drift_and_inertia(jnp.sin(x[0]), jnp.cos(x[0]), x[2], x[3]))
    distances = jnp.where(jnp.arange(ROOM) < s["nodes"], sum((x[k] - s["centres"][k]) ** 2 for k in range(4)), jnp.inf)
    phi, e1 = jnp.exp(-4 * distances), x[:2] - r
    e2 = x[2:] - dr + 5 * e1
    wanted = -(s["theta"] * phi).sum(1) - e1 - 15 * e2 + s["zeta"] - 5 * (x[2:] - dr) - r
    demand = (np.linalg.inv(G) * (inertia * wanted - drift)).sum(1)

    q = (0.05 + 0.55 * jnp.exp(-10 * (e1**2).sum())) * e1**2
    fire = (s["v"] - demand) ** 2 - q - 0.49 > s["w"]
    fire = fire | ((s["silence"] >= 40) & ~fire.any()) | (t == 0)
    v = jnp.where(fire, demand, s["v"])
    u = jnp.clip(v, -28, 28)

    network = s["centres"], s["nodes"]
    close = (distances < 0.25).sum()
    if is_batched:  # Search for the nearest centres only at the ticks at which some run needs to.
        close = jax.lax.pmin(close, "run")
    centres, nodes = jax.lax.cond(close < 3, lambda: grow(x, distances, *network), lambda: network)
    af = (s["af"] + H * 2500 * (x[2:] - s["xf"])) / (1 + 70 * H + 2500 * H**2)
    # Each form is the quickest of those tried, for its case.
    product = s["theta"] @ s["M"] if is_batched else (s["theta"][:, :, None] * s["M"]).sum(1)
    return {
        "x": plant_step(s["x"], u),
        "centres": centres,
        "nodes": nodes,
        "M": s["M"] + H * (jnp.outer(phi, phi) - s["M"]),
        "theta": s["theta"] + H * (jnp.outer(e2, phi) - 10 * (product - s["N"]) - s["theta"]),
        "N": s["N"] + H * (jnp.outer(s["af"] - (drift + (G * u).sum(1)) / inertia, phi) - s["N"]),
        "zeta": s["zeta"] + H * (u - v - 10 * s["zeta"]),
        "xf": s["xf"] + H * af,
        "af": af,
        "v": v,
        "w": jnp.maximum(0, s["w"] + H * (0.01 * (q - (v - demand) ** 2) - 0.1 * s["w"])),
        "silence": jnp.where(fire.any(), 1, s["silence"] + 1),
        "sent": s["sent"] + fire.any(),
    }, s["x"][0]


def build(ticks, runs=None):
    """With `runs`, a batch from nudged starts, of which the first is not nudged."""

    def simulate(x):
        pair, weights = jnp.zeros(2), jnp.zeros((2, ROOM))
        first = {"x": x, "centres": centres().T, "nodes": NODES, "M": jnp.zeros((ROOM, ROOM)), "silence": 0, "sent": 0}
        first |= {"theta": weights, "N": weights, "zeta": pair, "xf": pair, "af": pair, "v": pair, "w": pair + 0.5}
        last, pitch = jax.lax.scan(lambda s, t: tick(s, t, runs is not None), first, jnp.arange(ticks) * H)
        return pitch, last["sent"]

    if runs is None:
        compiled = jax.jit(simulate)
        return lambda: jax.block_until_ready(compiled(START))
    starts, compiled = START + 1e-3 * np.arange(runs)[:, None], jax.jit(jax.vmap(simulate, axis_name="run"))
    return lambda: [np.asarray(result)[0] for result in compiled(starts)]
