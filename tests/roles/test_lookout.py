from quietloop.parts.prediction.plans import PROBE
from quietloop.roles.lookout import Exchange


def after(*round_trips):
    exchange = Exchange()
    for number, age in enumerate(round_trips):
        exchange.ask(100 * number)
        exchange.answer(100 * number, age)
    return exchange


def test_the_round_trip_ignores_one_hiccup_and_follows_a_lasting_change():
    assert after().round_trip == PROBE
    assert after(9.2).round_trip == 10
    assert after(10, 10, 80, 10).round_trip == 10
    assert after(10, 10, 40, 40).round_trip == 40
    assert after(40, 40, *[10] * 7).round_trip == 10


def test_an_answer_is_overdue_only_after_a_round_trip():
    exchange = after(10, 10)
    assert not exchange.is_under_way(200) and not exchange.is_overdue(200)
    exchange.ask(200)
    assert exchange.is_under_way(211) and not exchange.is_overdue(211) and exchange.is_overdue(212)
    exchange.ask(216)
    exchange.answer(216, 10)
    assert not exchange.is_overdue(227) and not exchange.is_under_way(227)


def test_a_restarted_sensor_does_not_time_the_plan_that_it_finds_playing():
    exchange = Exchange()
    exchange.ask(500)
    exchange.answer(300, 200)
    assert exchange.round_trip == PROBE and exchange.is_overdue(501)
