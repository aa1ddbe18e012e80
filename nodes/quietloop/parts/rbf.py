"""The one radial-basis-function network."""

import math

import numpy as np

from quietloop.native import BLOCK, Compiled, Fixed, Matrix, Vector, blocks, copy, differs


class Network(Compiled):
    """y_j = sum_i weights[j, i] phi_i, with phi_i = exp(-|(x - c_i) / width|^2).

    `centres` has a row per node. `room` leaves space for nodes that are added later: until then their
    activation is zero, so learning laws may run past `nodes`, up to `span()`, which is quicker.
    """

    def __init__(self, centres: Matrix, width: float | Vector, outputs: int, room: int = 0) -> None:
        self.nodes, inputs = centres.shape
        self.inputs, self.outputs, self.room = Fixed(inputs), Fixed(outputs), max(room, self.nodes)
        self.centres = np.zeros((inputs, self.room))
        self.centres[:, : self.nodes] = centres.T
        self.sharpness = np.full(inputs, 1 / np.square(width))
        self.weights = blocks(outputs, self.room)
        self.distances, self.phi = blocks(2, self.room)
        self.x, self.active = np.zeros(inputs), 0

    def activate(self, x: Vector) -> None:
        """Set `phi`, and `distances` to the exponents."""
        if self.active == self.nodes and not differs(self.x, x):  # As on every tick without a new sample.
            return
        copy(self.x, x[: self.inputs])
        self.active = self.nodes
        for i in range(self.nodes):
            distance = 0.0
            for k in range(self.inputs):
                distance += (x[k] - self.centres[k, i]) ** 2 * self.sharpness[k]
            self.distances[i] = distance
            # Beyond this, products of activations are subnormal numbers, which are very slow.
            self.phi[i] = math.exp(-distance) if distance < 300 else 0.0

    def span(self) -> int:
        """`nodes`, rounded up to whole blocks."""
        return int(self.nodes + BLOCK - 1) & -BLOCK

    def output(self, j: int) -> float:
        total = 0.0
        for i in range(self.nodes):
            total += self.weights[j, i] * self.phi[i]
        return total

    def weight_norm(self) -> float:
        total = 0.0
        for i in range(self.nodes):
            squares = 0.0
            for j in range(self.outputs):
                squares += self.weights[j, i] ** 2
            total += squares
        return math.sqrt(total)
