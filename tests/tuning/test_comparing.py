"""When two answers are close enough."""

import math

import numpy as np
import pytest

from gateway import _native
from gateway._tf import dtypes

VALUES = np.random.default_rng(0).standard_normal(40)


def difference(got, wanted, dtype="float32", least_floor=0.0):
    both = (np.asarray(each, dtype).tobytes() for each in (got, wanted))
    return _native.difference(dtypes.BY_NAME[dtype].code, *both, least_floor)


def test_an_error_counts_against_its_own_element_plus_the_median():
    assert difference([2, 4, 14, 0], [2, 4, 12, 0]) == (2 / (12 + 4), 2)
    assert difference([2, 4, 12, 1], [2, 4, 12, 0], least_floor=8) == (1 / 8, 3)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e3])
@pytest.mark.parametrize("count", [1, 40, 4000])
@pytest.mark.parametrize("masks", [[-1e9], [-1e9, -2e9], [-1e6, -1e6 - 3], [-3e38], [-math.inf]])
def test_no_number_of_masks_hides_an_error_beside_them(scale, count, masks):
    wanted = np.concatenate([VALUES * scale, masks * count])
    wrong = np.concatenate([(VALUES + 0.001) * scale, masks * count])
    assert difference(wrong, wanted)[0] > _native.TOLERANCE


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_rounding_is_allowed_at_any_scale_and_near_zero(scale):
    wanted = np.append(VALUES, 1e-8) * scale
    assert difference(wanted + 2e-6 * scale, wanted)[0] < _native.TOLERANCE


def test_a_probability_may_underflow_beside_one_that_is_near_1():
    assert difference([1, 0], [1, 1e-20])[0] < _native.TOLERANCE < difference([1, 0], [1, 1e-6])[0]


def test_what_is_not_finite_must_be_the_same():
    odd = [math.nan, math.inf, -math.inf]
    assert difference(odd, odd)[0] == 0
    assert {difference([a], [b])[0] for a in (*odd, 1) for b in (*odd, 1) if a is not b} == {
        math.inf
    }


def test_a_last_bit_is_allowed_in_16_bits():
    assert (
        difference([1.001], [1], "float16")[0]
        < _native.TOLERANCE
        < difference([1.1], [1], "float16")[0]
    )
