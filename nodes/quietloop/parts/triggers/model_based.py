"""Send when the plant departs from the model's prediction."""

from typing import Annotated

from quietloop.native import Flags, Vector
from quietloop.parts import State
from quietloop.parts.triggers import Offer, Trigger
from quietloop.parts.units import PerOutput, Seconds, positive


class ModelBased(Trigger):
    """Fires when, on any output,  |s - s_expected| > tolerance,  with  s = e + lookahead e'.

    e is the tracking error. The plan in play carries s_expected, which the controller got from its model, so this
    trigger is for the sensor of a `predictive` controller. That sensor offers s - s_expected as the error.
    """

    tolerance: Annotated[PerOutput, positive] = 0.004
    min_interval: Seconds = 0.08

    def check(self, state: State, offer: Offer, fire: Flags, threshold: Vector) -> None:
        is_surprised = False
        for j in range(len(offer.error)):
            is_surprised |= abs(offer.error[j]) > self.tolerance[j]
            threshold[j] = self.tolerance[j]
        for i in range(len(fire)):
            fire[i] = is_surprised
