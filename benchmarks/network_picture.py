"""Draws docs/img/network.png: uv run --extra bench python benchmarks/network_picture.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import quietloop

run = quietloop.run("wifi", clock="sim", keep=False)
messages = run.messages
figure, (error, delay, rate) = plt.subplots(3, sharex=True, figsize=(9, 5.5), layout="constrained")

for axis in ("pitch", "yaw"):
    error.plot(run.t, 1e3 * run[f"error.{axis}"], label=axis, linewidth=1)
error.set(ylabel="error (mrad)", ylim=(-60, 60), title="quietloop run wifi")

delay.plot(messages["time"], 1e3 * (messages["arrival"] - messages["time"]), ".", ms=1.5, c="gray", label="delivered")
lost = messages["time"][np.isin(messages["fate"], ("burst", "outage"))]
delay.plot(lost, np.full(len(lost), -6), "|", c="crimson", label="lost")
delay.set(ylabel="delay (ms)", ylim=(-12, 80))

for link, colour in (("uplink", "seagreen"), ("downlink", "purple")):
    rate.stairs(*np.histogram(messages["time"][messages["link"] == link], np.arange(41)), label=link, color=colour)
rate.set(ylabel="messages a second", xlabel="time (s)", xlim=(0, 40))

for axes in figure.axes:
    axes.legend(loc="upper right", ncols=2, markerscale=2)
figure.savefig(Path(__file__).parents[1] / "docs/img/network.png", dpi=100)
