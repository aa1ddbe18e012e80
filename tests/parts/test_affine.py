import numpy as np
import pytest

import quietloop
from quietloop.parts.affine import Affine
from quietloop.parts.plants.helicopter import Helicopter
from support import helicopter_slope


class Ageing(Helicopter):
    def derivative(self, state, t, x, u, dx):
        super().derivative(state, t, x, u, dx)
        dx[2] += t


@pytest.mark.parametrize(("plant", "ageing"), [(Helicopter(), 0), (Ageing(), 1)])
def test_the_model_is_that_of_the_moment_whether_or_not_the_sample_has_changed(plant, ageing):
    model, u = Affine(quietloop.load("adet").setup.where(model=plant), "test"), np.array([2.0, -3.0])
    for t, x in enumerate(np.array([[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0.5], [0.3, 0, 0, 0.5], [0.3, 0, 0, 0.5]])):
        model.evaluate(float(t), x)
        assert model.F + model.G @ u == pytest.approx(helicopter_slope(x, u)[2:] + np.array([ageing * t, 0]))
