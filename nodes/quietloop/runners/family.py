"""The five nodes as forks of one process: `python -m quietloop.runners.family PARTS SCENARIO BROKER LOOP CLOCK`.

Forks have their code at the same addresses, so the processor's branch predictors serve all five. A message then
costs much less than it does between processes that were started apart. They also share their memory and the wait
for imports.
"""

import gc
import os
import select
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import quietloop.native.objects  # noqa: F401  # Numba is slow to import, and large.
from quietloop.errors import InputError, RunError
from quietloop.roles.messages import ROLES
from quietloop.runners.address import Address
from quietloop.runners.children import Output
from quietloop.runners.node import Node, warm_up
from quietloop.runners.notices import Clock
from quietloop.runners.peers import NODES, Site
from quietloop.runners.stopping import stop_on_signals, watch_stdin
from quietloop.scenario import Scenario, load


def _play(role: str, source: str | Scenario, broker: str, loop: str, clock: Clock) -> None:
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"ql-{role}")  # For ps and top.
    with stop_on_signals() as stop:
        lifeline = watch_stdin(stop)
        try:
            Node(role, load(source), Site(Address.parse(broker), loop, stop=stop), clock, NODES[1:]).serve()
        except (InputError, RunError) as error:
            sys.exit(f"error: {error}")
        except Exception as error:
            traceback.print_exc()
            sys.exit(f"error: {error!r}")
        if stop.is_set() and role != "plant" and not select.select([lifeline], [], [], 0)[0]:
            sys.exit("error: ended by a signal")


def main(parts: str, source: str | Scenario, *arguments: str) -> None:
    """End when all the nodes have, or as soon as one fails. `parts` is "bundled" or "own"."""
    if parts == "bundled":  # A user's part may start threads, which no fork survives, so each fork imports it itself.
        source = load(source)
        warm_up(source)
    gc.freeze()  # A collection would write to every shared page.
    pipes = {}
    for role in ROLES:
        reader, writer = os.pipe()
        if not (pid := os.fork()):
            for stream in sys.stdout, sys.stderr:
                os.dup2(writer, stream.fileno())
            os.close(writer)
            _play(role, source, *arguments)  # type: ignore[arg-type]
            return
        os.close(writer)
        pipes[pid] = role, os.fdopen(reader, encoding="utf-8", errors="replace")
    outputs = {pid: Output(*pipe) for pid, pipe in pipes.items()}
    for _ in ROLES:
        pid, status = os.wait()
        if status:
            sys.stdout.write(f"error: {outputs[pid].failure(os.waitstatus_to_exitcode(status))}\n")
            os._exit(1)  # The others have rows to deliver first, and stop when the supervisor says so.
    for output in outputs.values():
        output.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
