"""The five nodes as forks of one process: `python -m quietloop.runners.family SCENARIO BROKER LOOP CLOCK`.

Forks have their code at the same addresses, so the processor's branch predictors serve all five. A message then
costs little more than half of what it does between processes that were started apart. They also share their memory
and the wait for imports.
"""

import gc
import multiprocessing
import os
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path

from quietloop.errors import InputError, RunError
from quietloop.parts import catalog
from quietloop.roles.messages import ROLES
from quietloop.runners.address import Address
from quietloop.runners.children import BLAME
from quietloop.runners.node import Node, warm_up
from quietloop.runners.notices import Clock
from quietloop.runners.peers import NODES, Site
from quietloop.runners.stopping import stop_on_signals, watch_pipe
from quietloop.scenario import Scenario, load


def can_fork(scenario: Scenario) -> bool:
    """A user's part may start threads, which no fork survives; and so do the libraries of macOS."""
    return sys.platform == "linux" and not catalog.own_kinds(scenario.table())


def _play(role: str, scenario: Scenario, broker: str, loop: str, clock: Clock, lifeline: int) -> None:
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"ql-{role}")  # For ps and top.
    with stop_on_signals() as stop:
        watch_pipe(lifeline, stop)
        try:
            Node(role, scenario, Site(Address.parse(broker), loop, stop=stop), clock, NODES[1:]).serve()
        except (InputError, RunError) as error:
            sys.exit(f"error: {error}")
        except Exception as error:
            traceback.print_exc()
            sys.exit(f"error: {error!r}")
        if stop.is_set() and role != "plant" and not wait([lifeline], 0):
            sys.exit("error: ended by a signal")


def main(source: str, *arguments: str) -> None:
    """End when all the nodes have, or as soon as one fails, in the way that it did."""
    scenario, lifeline = load(source), os.dup(0)
    warm_up(scenario)
    gc.freeze()  # A collection would write to every shared page.
    fork = multiprocessing.get_context("fork").Process
    nodes = [fork(target=_play, name=role, args=(role, scenario, *arguments, lifeline)) for role in ROLES]
    for node in nodes:
        node.start()
    running = {node.sentinel: node for node in nodes}
    while running:
        node = running.pop(wait(running)[0])  # type: ignore[arg-type]
        node.join()
        if status := node.exitcode:
            print(BLAME + node.name, status)
            os._exit(1)  # The others have rows to deliver first, and stop when the supervisor says so.


if __name__ == "__main__":
    main(*sys.argv[1:])
