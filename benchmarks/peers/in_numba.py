"""The loop fused by hand into one Numba function, with every parameter a constant. It is the floor."""

import math

import numba
import numpy as np
from numba.extending import register_jitable
from peers import helicopter
from peers.helicopter import FIRST, NODES, ROOM, START, H, centres, command, grow, plant_step

for function in (centres, command, grow, plant_step, helicopter.accelerations, helicopter.drift_and_inertia):
    register_jitable(error_model="numpy", fastmath={"contract"})(function)


@numba.njit(error_model="numpy", fastmath={"contract", "reassoc", "nsz"})
def simulate(ticks):
    where, theta, N, M = centres(), np.zeros((2, 32)), np.zeros((2, 32)), np.zeros((ROOM, 32))
    phi, distances, misfit, pitch = np.zeros(32), np.zeros(32), np.zeros((2, 32)), np.empty(ticks)
    state, s, nodes, seen, close = (START[0], START[1], 0.0, 0.0), FIRST, NODES, (math.nan, 0.0, 0.0, 0.0), 0
    for k in range(ticks):
        pitch[k] = state[0]
        x = quantized(state[0]), quantized(state[1]), quantized(state[2]), quantized(state[3])
        if x != seen:
            seen, close = x, 0
            for i in range(nodes):
                distance = 0.0
                for j in range(4):
                    distance += (x[j] - where[i, j]) ** 2
                distances[i], phi[i], close = distance, math.exp(-4 * distance), close + (distance < 0.25)
        u, e2, unexplained, s = command(k * H, x, (dot(theta[0], phi), dot(theta[1], phi)), s)
        for i in range(nodes):
            misfit0, misfit1, gain = -N[0, i], -N[1, i], H * phi[i]
            for j in range(32):
                misfit0 += M[i, j] * theta[0, j]
                misfit1 += M[i, j] * theta[1, j]
                M[i, j] = (1 - H) * M[i, j] + gain * phi[j]
            misfit[0, i], misfit[1, i] = misfit0, misfit1
        for j in range(2):
            for i in range(32):
                theta[j, i] += H * (e2[j] * phi[i] - 10 * misfit[j, i] - theta[j, i])
                N[j, i] += H * (unexplained[j] * phi[i] - N[j, i])
        if close < 3 and grow(np.array(x), distances, where, nodes) > nodes:
            nodes, seen = nodes + 1, (math.nan, 0.0, 0.0, 0.0)
        state = plant_step(*state, *u)
    return pitch, s[-1]


@register_jitable
def quantized(value):
    return 0.01 * math.floor(value / 0.01 + 0.5)


@register_jitable(fastmath=True)
def dot(a, b):
    total = 0.0
    for i in range(32):
        total += a[i] * b[i]
    return total


def build(ticks):
    return lambda: simulate(ticks)
