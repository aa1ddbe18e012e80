"""Changes the faults of a running loop."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import aiomqtt
from pydantic import ValidationError

from quietloop.errors import InputError, RunError
from quietloop.roles.messages import check_loop_name
from quietloop.runners.address import LOCAL, Address, credentials
from quietloop.runners.broker import private_brokers
from quietloop.runners.notices import Confirmation, Injection, Manifest
from quietloop.runners.peers import HEARTBEAT
from quietloop.scenario.explaining import Layer, explain
from quietloop.scenario.network import Change

ANSWER = 3.0
"""Seconds to wait for a loop."""


def inject(change: dict[str, Any], *, broker: str | None = None, loop: str | None = None) -> dict[str, Any]:
    """Apply `change`, which has the keys of a timeline entry less `at`, and return what is then in force.

    Without `broker`, this reaches the one `quietloop run` of this user, or else the local Compose stack.
    """
    try:
        checked = Change.model_validate(change | {"at": 0}).table()
    except ValidationError as error:
        raise InputError(explain(error, [Layer("inject", change)])) from None
    if loop is not None:
        check_loop_name(loop)
    candidates = [broker] if broker else private_brokers() or [LOCAL]
    if len(candidates) > 1:
        raise InputError(f"several runs are going; choose one with --broker: {', '.join(candidates)}")

    def ask() -> dict[str, Any]:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:  # As aiomqtt needs on Windows.
            return runner.run(_ask(Address.parse(candidates[0]), loop, checked))

    with ThreadPoolExecutor(1) as thread:  # The caller may have an event loop running, as a notebook does.
        return thread.submit(ask).result()


async def _ask(address: Address, loop: str | None, change: dict[str, Any]) -> dict[str, Any]:
    username, password = credentials()
    client = aiomqtt.Client(
        address.host,
        address.port,
        username=username,
        password=password,
        tls_context=address.tls(),
        timeout=ANSWER,
        max_queued_incoming_messages=1000,
    )
    try:
        async with client:
            loop, run = await _find_loop(client, address, loop)
            request = Injection(run=run, id=random.SystemRandom().getrandbits(32), change=change)
            await client.subscribe(f"ql/{loop}/inject/reply")
            await client.publish(f"ql/{loop}/inject", request.pack())
            async with asyncio.timeout(ANSWER):
                async for message in client.messages:
                    answer = Confirmation.parse(bytes(message.payload))
                    if answer and answer.id == request.id:
                        break
    except aiomqtt.MqttError as error:
        raise RunError(f"no loop answers: cannot use the broker at {address}: {error}") from None
    except TimeoutError:
        raise RunError(f'the network node of loop "{loop}" at {address} did not answer in {ANSWER:g} s') from None
    if answer is None or answer.error:
        raise InputError(answer.error if answer else "no answer")
    return {"loop": loop, "broker": str(address), "at": answer.at, **answer.faults}


async def _find_loop(client: aiomqtt.Client, address: Address, loop: str | None) -> tuple[str, int]:
    """The one loop whose plant is alive. A retained manifest may be that of a dead one."""
    alive = dict[str, int]()
    await client.subscribe(f"ql/{loop or '+'}/manifest")
    with suppress(TimeoutError):
        async with asyncio.timeout(ANSWER) as limit:
            async for message in client.messages:
                manifest = Manifest.parse(bytes(message.payload))
                if manifest and not message.retain and not manifest.status:
                    if not alive:
                        limit.reschedule(asyncio.get_running_loop().time() + (0 if loop else 1.5 * HEARTBEAT))
                    alive[message.topic.value.split("/")[1]] = manifest.run
    if not alive:
        raise RunError(f"no loop{f' called {loop}' if loop else ''} answers at {address}")
    if len(alive) > 1:
        raise InputError(f"several loops run at {address}; choose one with --loop: {', '.join(sorted(alive))}")
    return alive.popitem()
