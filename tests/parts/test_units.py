import pytest

import quietloop


@pytest.mark.parametrize("key", ["duration", "plant.initial", "plant.A"])
def test_an_integer_too_large_for_a_float_is_bad_input(key):
    with pytest.raises(quietloop.InputError, match=key):
        quietloop.load({"plant": {"kind": "linear", "A": 1, "B": 1}, "controller": {"kind": "lqr"}}, {key: 10**400})
