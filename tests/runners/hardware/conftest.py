import pytest

from runners.hardware.doubles import SDK, Airframe, Board, Card


@pytest.fixture
def sdk(monkeypatch):
    monkeypatch.syspath_prepend(SDK)
    monkeypatch.setenv("PYTHONPATH", str(SDK))


@pytest.fixture
def card(sdk, tmp_path):
    with Card(Airframe(), tmp_path / "card") as made:
        yield made
    assert made.violations == []


@pytest.fixture
def board():
    with Board(Airframe()) as made:
        yield made
