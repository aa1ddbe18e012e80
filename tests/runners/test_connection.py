import random
import socket
import threading

import pytest

from quietloop.runners.address import Address
from quietloop.runners.connection import MAX_UNSENT, Connection
from support import eventually


def test_a_stalled_broker_grows_no_queue_without_bound():
    def accept_and_stall(server):
        client = accepted["client"] = server.accept()[0]
        client.recv(1024)
        client.sendall(b"\x20\x02\x00\x00")
        client.sendall(b"\x90\x03" + client.recv(1024)[2:4] + b"\x00")

    accepted = {}
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept_and_stall, args=[server], daemon=True).start()
        connection = Connection(Address("127.0.0.1", server.getsockname()[1]))
        connection.handlers["any"] = print
        connection.open(30, lambda: False)
        for _ in range(1000):
            connection.publish("topic", bytes(100_000))
            connection.poll(0)
        waiting = sum(len(packet["packet"]) for packet in connection._client._out_packet)
        assert 0 < waiting <= MAX_UNSENT + 100_100
        accepted["client"].close()
        eventually(lambda: connection.poll(0.01) or not connection.is_up)


def test_a_node_keeps_polling_while_the_brokers_name_gets_no_answer(broker, monkeypatch):
    answer, look_up = threading.Event(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given: look_up(*given) if answer.wait(60) else pytest.fail())
    connection = Connection(Address.parse(broker.url))
    connection.handlers["ql/main/manifest"] = print
    for _ in range(30):
        connection.poll(0.01)
    assert not connection.is_up
    answer.set()
    connection.open(60, lambda: False)
    assert connection.is_up
    connection.close()


@pytest.mark.parametrize("is_corked", [False, True])
def test_messages_of_any_size_arrive_whole_in_order_and_one_for_each_poll(broker, is_corked):
    chance, heard, connection = random.Random(0), [], Connection(Address.parse(broker.url))
    sent = [chance.randbytes(chance.choice([0, 1, 50, 127, 2**14, 100_000])) for _ in range(200)]
    connection.handlers["topic"] = lambda payload, _: heard.append(payload)
    connection.open(60, lambda: False)
    connection.cork(is_corked)
    for payload in sent:
        connection.publish("topic", payload)
    connection.cork(False)
    was_read_ahead = False
    for _ in range(20_000):
        before = len(heard)
        connection.poll(0.01 * (before < len(sent)))
        assert len(heard) <= before + 1
        was_read_ahead |= bool(connection._client.unread)
    connection.close()
    assert heard == sent
    assert was_read_ahead, "paho no longer reads through the method that we override"
