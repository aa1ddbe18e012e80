"""State feedback with a given gain, or with given poles."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from quietloop.errors import InputError
from quietloop.native import Matrix, Vector
from quietloop.parts import Setup, State
from quietloop.parts.controllers import Controller
from quietloop.parts.feedback import Demand
from quietloop.parts.linear import Linear, linearise, need_whole_state
from quietloop.parts.settings import BadKey
from quietloop.parts.systems import Rows, add_product, shaped
from quietloop.parts.units import PerOutput


def _poles(values: Any) -> tuple[str, ...]:
    """As text, since TOML has no complex numbers."""
    try:
        poles = [complex(str(pole).replace(" ", "").replace("i", "j")) for pole in np.array(values, object)]
    except (TypeError, ValueError):
        raise ValueError('expected a list such as [-5, "-2+1j", "-2-1j"]') from None
    return tuple(str(pole).strip("()") for pole in poles)


class StateFeedback(Controller):
    """u = u_r - K (x - x_r)

    x_r and u_r make the nominal model, linearised where its outputs are `about`, follow the reference. K is `gain`,
    with a row for each input, or else puts the continuous closed loop's poles at `poles`, in rad/s.
    """

    gain: Rows | None = None
    poles: Annotated[tuple[str, ...], BeforeValidator(_poles)] | None = None
    about: PerOutput = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.gain is None) == (self.poles is None):
            raise BadKey("gain", "give either gain or poles")
        return self

    def check_fit(self, setup: Setup) -> None:
        states = need_whole_state(setup)
        if self.poles is None:
            shaped("gain", self.gain, setup.sizes["input"], states)
        elif len(self.poles) != states:
            raise BadKey("poles", f"expected {states}, one per state, not {len(self.poles)}")

    def init(self, setup: Setup) -> State:
        model = linearise(setup, self.about)
        if self.poles is None:
            K = shaped("gain", self.gain, *model.B.T.shape) @ setup.model.written_states()
        else:
            K = _placed(model, np.array([complex(pole) for pole in self.poles]))
        return State(gain=-K, demand=Demand(*model.feedforward(K), setup.model.limit))

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        v.fill(0.0)
        add_product(v, state.gain, x)
        state.demand.complete(r, v)


def _placed(model: Linear, poles: Any) -> Matrix:
    from scipy.signal import place_poles

    try:
        K: Matrix = place_poles(model.A, model.B, poles).gain_matrix
    except ValueError as error:
        raise InputError(f"controller.poles: {error}") from None
    if not np.allclose(np.poly(model.A - model.B @ K), np.poly(poles), rtol=1e-3):
        raise InputError("controller.poles: no gain gives these poles, since the inputs do not reach every mode")
    return K
