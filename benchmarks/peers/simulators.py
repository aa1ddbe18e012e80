"""The loop in JAX and in python-control. Each returns a function that gives the states and the commands sent."""

import numpy as np
from peers.laws import H, controller_step, initial_controller, plant_step

START = np.array([0.05, 0.2, 0, 0])


def with_jax(ticks, runs=None):
    """One `lax.scan`, or with `runs` a `vmap` of it over nudged starts, of which the first is not nudged."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def step(carry, t):
        x, controller = carry
        controller, u = controller_step(jnp, controller, t, x)
        return (plant_step(jnp, x, u), controller), x

    def simulate(x):
        (_, controller), states = jax.lax.scan(step, (x, initial_controller(jnp)), jnp.arange(ticks) * H)
        return states, controller["sent"]

    if runs is None:
        compiled = jax.jit(simulate)
        return lambda: jax.block_until_ready(compiled(START))
    starts, compiled = START + 1e-3 * np.arange(runs)[:, None], jax.jit(jax.vmap(simulate))
    return lambda: [np.asarray(result)[0] for result in compiled(starts)]


def with_python_control(ticks):
    """One discrete system for the whole loop, which is several times quicker than an interconnection."""
    import control

    first = {"x": START} | initial_controller(np)
    edges = np.cumsum([0, *(value.size for value in first.values())])
    layout = [(name, slice(*edges[i : i + 2]), value.shape) for i, (name, value) in enumerate(first.items())]

    def update(t, packed, *_):
        state = {name: packed[where].reshape(shape) for name, where, shape in layout}
        controller, u = controller_step(np, state, t, state["x"])
        return np.concatenate([plant_step(np, state["x"], u), *map(np.ravel, controller.values())])

    system = control.nlsys(update, lambda t, x, *_: x[:4], inputs=0, outputs=4, states=int(edges[-1]), dt=H)
    packed = np.concatenate([np.ravel(value) for value in first.values()])

    def simulate():
        response = control.input_output_response(system, np.arange(ticks + 1) * H, 0, packed)
        return response.outputs.T[:-1], response.states[-1, -1]

    return simulate
