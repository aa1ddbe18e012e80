import socket
import threading

import pytest

from quietloop.runners.address import Address
from quietloop.runners.connection import Connection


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
