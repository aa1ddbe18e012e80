"""A tally's figures as Prometheus metrics, each under the role that measures it.

Every label comes from the scenario or from a fixed list, so nothing that arrives can add a series.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from quietloop.parts.catalog import kind_of
from quietloop.record.tally import Durations, Tally
from quietloop.roles.logs import DELIVERED, DIVERGED, FATES, INCIDENTS, MISSED_TICK, columns
from quietloop.roles.messages import DOWNLINK, KINDS, UPLINK
from quietloop.scenario import Scenario
from quietloop.scenario.network import LINKS

BUCKETS = [0.0, *(float(f"{step}e{power}") for power in range(-4, 1) for step in (1, 1.5, 2, 3, 5, 7))]
"""Upper bounds in seconds: zero, for an ideal link, then 100 µs to 7 s."""

Values = float | Mapping[Any, Any]
"""One number, or numbers by their label, or by a tuple of labels."""


def _family(kind: Any, name: str, meaning: str, values: Values, *labels: str) -> Metric:
    family = kind(f"quietloop_{name}", meaning, labels=labels)
    for key, value in _by_labels(values):
        family.add_metric(key, float(value))
    return family  # type: ignore[no-any-return]


def _by_labels(values: Any) -> list[tuple[tuple[str, ...], Any]]:
    items = values.items() if isinstance(values, Mapping) else [((), values)]
    return [(key if isinstance(key, tuple) else (key,), value) for key, value in items]


counter, gauge = partial(_family, CounterMetricFamily), partial(_family, GaugeMetricFamily)


def histogram(name: str, meaning: str, values: Durations | Mapping[Any, Durations], *labels: str) -> Metric:
    family = HistogramMetricFamily(f"quietloop_{name}", meaning, labels=labels)
    for key, times in _by_labels(values):
        means, up_to = times.bins()
        counts = np.append(0, up_to)[means.searchsorted(np.append(BUCKETS, np.inf) * (1 + 1e-9), side="right")]
        family.add_metric(key, list(zip([*map(str, BUCKETS), "+Inf"], counts.tolist(), strict=True)), times.total)
    return family


def _newest(scenario: Scenario, tally: Tally, table: str, prefix: str) -> dict[str, float]:
    """The newest value of each column called `prefix.NAME`, by that name."""
    if table not in tally.latest:
        return {}
    row = zip(columns(scenario)[table], tally.latest[table].values[0], strict=True)
    return {name.removeprefix(f"{prefix}."): value for (name, _), value in row if name.startswith(f"{prefix}.")}


def _age(tally: Tally, table: str, column: str, link: int) -> Metric:
    age = tally.latest[table].heads[column][0] if table in tally.latest else -1
    meaning = "The age of the sample that the controller holds (uplink), or of the command in force (downlink)."
    return gauge("information_age_seconds", meaning, {LINKS[link]: age / 1e9} if age >= 0 else {}, "link")


def _thresholds(by_channel: Mapping[str, float], link: int) -> Metric:
    values = {(LINKS[link], channel): value for channel, value in by_channel.items()}
    return gauge("trigger_threshold", "The deviation at which a channel would fire.", values, "link", "channel")


def plant(scenario: Scenario, tally: Tally) -> Iterator[Metric]:
    reference, error = (_newest(scenario, tally, "plant", prefix) for prefix in ("reference", "error"))
    signals = scenario.signals
    squares = {signal.name: total for signal, total in zip(signals.outputs, tally.squares.sum(0), strict=True)}
    newest = tally.latest["plant"].values[0, len(signals.states) :] if "plant" in tally.latest else ()
    inputs = {signal.name: value for signal, value in zip(signals.inputs, newest, strict=False)}
    outputs = {name: reference[name] + error[name] for name in reference}
    yield counter("ticks", "Ticks that the plant has made.", tally.ticks.sum())
    yield counter("saturated_ticks", "Ticks with an input at its limit.", tally.saturated_ticks)
    yield counter("failsafe_ticks", "Ticks on the safe input, for want of commands.", tally.failsafe_ticks)
    yield counter("unsafe_ticks", "Ticks with a state outside the safe range.", tally.unsafe_ticks)
    yield gauge("output", "Each true output, in SI units.", outputs, "signal")
    yield gauge("reference", "What each output should be.", reference, "signal")
    yield gauge("input", "Each input that is in force.", inputs, "signal")
    yield gauge("tracking_error", "Each true output less its reference.", error, "signal")
    yield counter("tracking_squared_error", "The squared error, summed over ticks.", squares, "signal")
    yield histogram("loop_latency_seconds", "From a sample to the command that it caused.", tally.latency)
    yield _age(tally, "plant", "command_age", DOWNLINK)


def sensor(scenario: Scenario, tally: Tally) -> Iterator[Metric]:
    yield _thresholds(_newest(scenario, tally, "sensor", "sample_threshold"), UPLINK)


def controller(scenario: Scenario, tally: Tally) -> Iterator[Metric]:
    inner = _newest(scenario, tally, "controller", "controller")
    yield gauge("controller_signal", "What the law reports, such as its network's size.", inner, "signal")
    yield _thresholds(_newest(scenario, tally, "controller", "command_threshold"), DOWNLINK)
    yield _age(tally, "controller", "sample_age", UPLINK)


def network(scenario: Scenario, tally: Tally) -> Iterator[Metric]:
    links = dict(zip(LINKS, tally.links, strict=True))

    def each(counts: Callable[[int], Iterable[tuple[str, Any]]]) -> dict[tuple[str, str], Any]:
        return {(name, key): count for link, name in enumerate(LINKS) for key, count in counts(link)}

    names = [[signal.name for signal in channels] for channels in scenario.channels]
    sent = each(lambda link: zip(KINDS, tally.links[link].kinds, strict=True))
    lost = each(lambda link: list(zip(FATES, tally.links[link].fates, strict=True))[DELIVERED + 1 :])
    triggers = each(lambda link: zip(names[link], tally.links[link].triggers, strict=True))
    kinds = each(lambda link: [(kind_of(type(scenario.senders[link].trigger)), 1)])
    sizes = {name: link.bytes for name, link in links.items()}
    delays = {name: link.delay for name, link in links.items()}
    gaps = {name: link.gap for name, link in links.items()}
    busy = dict(zip((*LINKS, "background"), tally.airtime / 1e9, strict=True))
    yield gauge("sampling_rate_hertz", "A link's messages if every tick sent one.", scenario.loops / scenario.period)
    yield gauge("trigger_info", "The kind of each link's trigger.", kinds, "link", "kind")
    yield counter("triggers", "Times that each channel has fired.", triggers, "link", "channel")
    yield counter("messages", "Messages sent.", sent, "link", "type")
    yield counter("dropped_messages", "Messages lost on the way.", lost, "link", "cause")
    yield counter("sent_bytes", "Payload and MQTT framing.", sizes, "link")
    yield counter("channel_busy_seconds", "Time on the shared channel, if there is one.", busy, "link")
    yield histogram("link_latency_seconds", "A message's time in the network node.", delays, "link")
    yield histogram("event_interval_seconds", "The time between two events.", gaps, "link")

    now = max((chunk.heads["time"][0] / 1e9 for chunk in list(tally.latest.values())), default=0)
    edges = {time for change in scenario.timeline for time in (change.at, change.at + change.duration)}
    yield counter("network_changes", "Starts and ends of changed faults.", sum(time <= now for time in edges))


def incidents(tally: Tally, role: str) -> Iterator[Metric]:
    counts = tally.incidents.sum(1)
    ignored = {(role, cause): counts[index] for index, cause in enumerate(INCIDENTS[:MISSED_TICK])}
    yield counter("missed_ticks", "Ticks whose work took beyond their period.", {role: counts[MISSED_TICK]}, "role")
    yield counter("ignored_messages", "Messages that arrived and were not used.", ignored, "role", "cause")
    yield gauge("diverged", "1 once the run has diverged.", {role: counts[DIVERGED] > 0}, "role")


_BY_ROLE = {"plant": plant, "sensor": sensor, "controller": controller, "network": network}
"""The actuator is judged by what reaches the plant."""


def collect(
    scenario: Scenario, tally: Tally, roles: Sequence[str], is_up: Mapping[str, bool], seen_by: str
) -> Iterator[Metric]:
    yield gauge("node_up", "1 while a node is working and has its broker.", is_up, "role")
    yield from incidents(tally, seen_by)
    merged: dict[str, Metric] = {}
    for role, measure in _BY_ROLE.items():
        for family in measure(scenario, tally) if role in roles else ():
            if merged.setdefault(family.name, family) is not family:  # Two roles each give one link's half.
                merged[family.name].samples += family.samples
    yield from merged.values()
