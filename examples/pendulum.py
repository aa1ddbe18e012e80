"""An inverted pendulum on a cart, from its equations to its error-against-traffic frontier."""

from math import cos, sin

import quietloop


class Pendulum(quietloop.Plant):
    cart_mass: float = 0.5  # kg
    mass: float = 0.2  # kg, at the tip of the rod
    length: float = 0.3  # m
    compiled = True  # Leave this out to use any Python library.

    def signals(self):
        states = ["cart (m)", "angle (rad)", "cart_speed (m/s)", "angle_rate (rad/s)"]
        return quietloop.Signals.named(states, inputs=["force (N)"], outputs=["cart"])

    def derivative(self, state, t, x, u, dx):
        _, angle, speed, rate = x
        push = u[0] + self.mass * sin(angle) * (self.length * rate**2 - 9.81 * cos(angle))
        acceleration = push / (self.cart_mass + self.mass * sin(angle) ** 2)
        dx[:] = speed, rate, acceleration, (9.81 * sin(angle) - acceleration * cos(angle)) / self.length


scenario = {
    "name": "pendulum",
    "plant": Pendulum(initial=[0, "5deg", 0, 0], limit=10, noise=0.001, bound=[5, "90deg", 100, 100]),
    "controller": {"kind": "lqr", "q": [50, 10, 1, 1]},
}
print(quietloop.report(quietloop.run(scenario, clock="sim")))

triggers = [{"kind": "periodic", "interval": f"{ms}ms"} for ms in (5, 10, 20, 40, 60, 80, 100, 120, 140)]
triggers += [{"kind": "send-on-delta", "delta": delta} for delta in (0.002, 0.003, 0.005, 0.01, 0.02, 0.04)]
sweep = quietloop.sweep(scenario, vary={"sensor.trigger+controller.trigger": triggers}, seeds=5, out="frontier")
print(sweep.folder / "report.html")
