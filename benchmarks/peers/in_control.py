"""The loop in python-control: one discrete system, which is several times quicker than an interconnection."""

import control
import numpy as np
from peers.helicopter import FIRST, NODES, ROOM, START, H, centres, command, grow, plant_step

EDGES = np.cumsum([17, 4 * ROOM, 2 * ROOM, (2 + ROOM) * ROOM]).tolist()


def update(t, old, *_):
    """The state is the plant's, the node count, the scalars, the centres, Theta, and N above M."""
    new, scalars = old.copy(), old[:17].tolist()
    where, theta, memory = new[17 : EDGES[1]].reshape(ROOM, 4), new[EDGES[1] : EDGES[2]], new[EDGES[2] :]
    theta, memory, nodes = theta.reshape(2, ROOM), memory.reshape(-1, ROOM), int(scalars[4])
    x = 0.01 * np.floor(old[:4] * 100 + 0.5)
    offsets = where - x
    distances = np.vecdot(offsets, offsets)
    distances[nodes:] = np.inf
    phi = np.exp(-4 * distances)
    u, e2, unexplained, s = command(float(t), x.tolist(), (theta @ phi).tolist(), scalars[5:])
    products = np.multiply.outer(np.concatenate([e2, unexplained, phi]), H * phi)
    misfit = theta @ memory[2:] - memory[:2]
    new[EDGES[1] :] *= 1 - H
    theta += products[:2] - 10 * H * misfit
    memory += products[2:]
    if np.count_nonzero(distances < 0.25) < 3:
        nodes = grow(x, distances, where, nodes)
    new[:17] = *plant_step(*scalars[:4], *u), nodes, *s
    return new


def build(ticks):
    first = np.concatenate([START, [NODES], FIRST, centres().ravel(), np.zeros(EDGES[3] - EDGES[1])])
    system = control.nlsys(update, lambda t, x, *_: x[:1], inputs=0, outputs=1, states=len(first), dt=H)

    def simulate():
        response = control.input_output_response(system, np.arange(ticks + 1) * H, 0, first)
        return response.states[0, :-1], response.states[16, -1]

    return simulate
