import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietloop import InputError, load
from quietloop.scenario.loading import bundled, parse_overrides


def write(text, name="lab.toml", encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


@pytest.mark.parametrize("name", bundled())
def test_a_bundled_scenario_survives_being_written_out(name):
    scenario = load(name)
    assert scenario.description
    assert load(write(scenario.toml())).hash() == scenario.hash()


def test_extends_takes_a_path_relative_to_its_file():
    write('extends = "adet"\nseed = 3\n[network]\nloss = "5%"', "a/base.toml")
    scenario = load(write('extends = "base.toml"\n[network]\ndelay = "7ms"', "a/child.toml"))
    assert (scenario.name, scenario.seed, scenario.network.loss, scenario.network.delay) == ("child", 3, 0.05, 0.007)


def test_a_file_from_windows_with_units_as_people_type_them():
    text = 'extends = "ADET"\r\n[network]\r\ndelay = "20 MS"\r\nloss = "5 %"\r\n'
    text += '[reference]\r\namplitude = ["18°", "12 deg"]'
    typed = load(write(text, encoding="utf-8-sig"))
    assert typed.hash() == load("adet", {"network.delay": 0.02, "network.loss": 0.05}).hash()


def test_a_key_of_one_kind_does_not_leak_into_another():
    assert load("adet-printed", {"controller.trigger.kind": "relative"}).controller.trigger.floor is None
    assert load("adet-printed", {"controller.trigger.kind": "adet"}).controller.trigger.floor == 0


def test_overrides_may_come_in_any_order():
    sets = ["controller.trigger.delta=1", "controller.trigger=send-on-delta"]
    assert load("adet", parse_overrides(sets)) == load("adet", parse_overrides(reversed(sets)))
    assert load("adet", parse_overrides(sets)).controller.trigger.delta == 1


def test_words_need_no_quotes_on_the_command_line():
    sets = ["reference.amplitude=[10deg, 0.1]", "timeline=[{at=1s, loss=5%, outage=false}]", "duration=inf"]
    scenario = load("adet", parse_overrides(sets))
    assert scenario.reference.amplitude == pytest.approx([math.radians(10), 0.1])
    assert (scenario.timeline[0].loss, scenario.timeline[0].outage, scenario.duration) == (0.05, False, math.inf)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[network]\nlos = 0.1", 'lab.toml: network.los: unknown key; did you mean "loss"?'),
        ("[controller]\ntriger = 1", 'controller.triger: unknown key; did you mean "trigger"?'),
        ("[network]\nloss = 5", "lab.toml: network.loss = 5: expected a fraction from 0 to 1, or a percentage"),
        ('[network]\ndelay = "5 deg"', 'network.delay = "5 deg": expected a number, bare or in one of: ns, us'),
        ('[network]\ndelay = "-1ms"', 'network.delay = "-1ms": must be greater than or equal to 0'),
        ("[network]\ndelay = 20ms", "delay = 20ms; put a value with a unit in quotes"),
        ("[network]\ndelay = nan", "network.delay = NaN: expected a number"),
        ("network = 3", "network = 3: expected a table"),
        ('[plant]\nkind = "helicoper"', 'plant.kind = "helicoper": no such plant; did you mean "helicopter"?'),
        ("[plant]\ninitial = [1, 2]", "plant.initial = [1, 2]: expected one number, or 4 (one per state), not 2"),
        ("[sensor.quantizer]\nstep = 0", "sensor.quantizer.step = 0: must be above 0"),
        ("[[timeline]]\nloss = 0.1", "timeline.0.at: is required"),
        ('duration = "1ms"', "must be at least one period"),
        ('duration = "100000h"', "past the limit of 10,000,000,000"),
        ("loops = 5000", "loops = 5000: must be less than or equal to 1000"),
        ("#" * 1_000_001, "past the limit of 1 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_names_the_file_the_key_and_the_way_out(text, message):
    with pytest.raises(InputError) as error:
        load(write(f'extends = "adet"\n{text}'))
    assert message in str(error.value)


def test_an_error_names_the_layer_that_set_the_key():
    with pytest.raises(InputError, match=r"^--set: seed = -1"):
        load("adet", {"seed": -1})
    write("seed = -1", "base.toml")
    with pytest.raises(InputError, match=r"^base.toml: seed = -1"):
        load(write('extends = "base.toml"'))


def test_a_circle_of_extends_is_an_error():
    write('extends = "b.toml"', "a.toml")
    write('extends = "a.toml"', "b.toml")
    with pytest.raises(InputError, match=r"a.toml -> b.toml -> a.toml"):
        load("a.toml")


def test_a_missing_or_unreadable_file():
    with pytest.raises(InputError, match='no such bundled scenario; did you mean "periodic"'):
        load("perodic")
    with pytest.raises(InputError, match="has no keys"):
        load(write(""))
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(write("seed = 1", encoding="utf-16"))


def dotted(table, prefix=""):
    for key, value in table.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")


ANYTHING = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["1ms", "off", "adet"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["kind", "file", "at"]), inner),
    max_leaves=5,
)


@pytest.mark.parametrize("key", list(dotted(load().table()))[::3])
@given(value=ANYTHING)
def test_any_value_gives_a_scenario_or_a_clear_error(key, value):
    try:
        assert load("adet", {key: value}).toml()
    except InputError as error:
        assert "\n" not in str(error)


def test_a_trial_is_the_scenario_with_a_later_seed_and_a_nudge():
    trial = load("adet", {"seed": 4}).trial(3)
    assert trial == load("adet", {"seed": 7, "plant.nudge": 0.001})
    assert trial.setup.seed == 7
