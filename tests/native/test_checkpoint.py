import numpy as np
import pytest

import quietloop
from quietloop.native.checkpoint import checkpoint
from quietloop.parts import State
from quietloop.parts.controllers import Controller
from quietloop.parts.controllers.clinc import Clinc


class Forgetful(Controller):
    """Plain Python, with a list, a number and a compiled part in its state."""

    compiled = False

    def init(self, setup):
        return State(seen=[], total=0.0, clinc=setup.start(Clinc()))

    def output(self, state, t, x, r, v):
        state.clinc.output(t, x, r, v)
        v += len(state.seen) + state.total

    def update(self, state, dt, x, r, sent):
        state.seen.append(dt)
        state.total += x[0]
        state.clinc.update(dt, x, r, sent)


@pytest.mark.parametrize("part", [Clinc(), Forgetful()])
def test_a_restored_part_goes_on_as_if_the_detour_had_not_happened(part):
    setup = quietloop.load("adet").setup

    def drive(law, seed):
        commands = np.zeros((50, 2))
        for x, v in zip(np.random.default_rng(seed).normal(size=(50, 4)), commands, strict=True):
            law.output(0.0, x, np.zeros((3, 2)), v)
            law.update(0.005, x, np.zeros((3, 2)), v)
        return commands

    straight, wandering = setup.start(part), setup.start(part)
    saved = checkpoint(wandering)
    for seed in range(3):
        saved.save()
        drive(wandering, 100 + seed)
        saved.restore()
        assert (drive(wandering, seed) == drive(straight, seed)).all()
