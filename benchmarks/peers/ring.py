"""The loop's six hops through aiomqtt, in five processes that do nothing else.

python ring.py ROLE PORT MODE TICKS. The plant prints its figures. MODE is "realtime" (1 kHz, aiomqtt's defaults) or
"lockstep" (as fast as it goes, with TCP_NODELAY and a token after each message).
"""

import asyncio
import json
import socket
import statistics
import sys
import time

import aiomqtt
import msgpack

NEXT = {
    "sensor": {"state": "uplink/tx"},
    "network": {"uplink/tx": "uplink/rx", "downlink/tx": "downlink/rx"},
    "controller": {"uplink/rx": "downlink/tx"},
    "actuator": {"downlink/rx": "input"},
    "plant": {"input": "state"},
}


async def main(role, port, mode, ticks):
    is_lockstep = mode == "lockstep"
    options = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)] if is_lockstep else None
    async with aiomqtt.Client("127.0.0.1", port, socket_options=options) as client:
        await client.subscribe([(f"ring/{topic}/#", 0) for topic in NEXT[role]])

        async def send(topic, content):
            await client.publish(f"ring/{topic}", msgpack.packb(content))
            if is_lockstep:
                await client.publish(f"ring/{topic}/token", msgpack.packb([70000, 10**9, 1, [10**9] * 5, [[1, 0]]]))

        async def receive():
            message = await anext(client.messages)
            if is_lockstep:
                msgpack.unpackb((await anext(client.messages)).payload)
            return message.topic.value.removeprefix("ring/"), msgpack.unpackb(message.payload)

        print("ready", flush=True)
        while role != "plant":
            topic, content = await receive()
            await send(NEXT[role][topic], content)

        start, latencies, missed = time.perf_counter(), [], 0
        for tick in range(ticks):
            due = start + tick * 1e-3
            if not is_lockstep:
                if time.perf_counter() > due + 1e-3:  # Skip a tick that is over, so that lateness does not add up.
                    missed += 1
                    continue
                await asyncio.sleep(due - time.perf_counter())
            sent = time.perf_counter()
            await send("state", [1, 70000, tick, [0.1, 0.2, 0.3, 0.4]])
            await receive()
            latencies.append(time.perf_counter() - sent)
            missed += time.perf_counter() > due + 1e-3
        rate = ticks / (time.perf_counter() - start)
        print(json.dumps({"p50": 1e3 * statistics.median(latencies), "missed": missed / ticks, "rate": rate}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), sys.argv[3], int(sys.argv[4])))
