import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from quietloop.native import BLOCK, Compiled, Matrix, add_product, blend, blocks


class Learner(Compiled):
    def learn(self, target: Matrix, left: Matrix, right: Matrix, count: int) -> None:
        add_product(target, left, right, count)
        blend(target[0], 0.3, -1.7, target[-1], count)


@given(st.integers(1, 5), st.integers(0, 20), st.integers(0, 3), st.integers(0, 2**32))
def test_vector_instructions_give_the_bits_of_the_plain_loops_and_touch_nothing_else(rows, inner, used, seed):
    target, left, right = blocks(rows, 3 * BLOCK), blocks(rows, 20), blocks(20, 4 * BLOCK)[:inner]
    for matrix in target, left, right:
        matrix[:] = np.random.default_rng(seed).normal(size=matrix.shape)
    expected = target.copy()
    Learner.learn(None, expected, left, right, used * BLOCK)
    Learner().learn(target, left, right, used * BLOCK)
    assert target.tobytes() == expected.tobytes()
