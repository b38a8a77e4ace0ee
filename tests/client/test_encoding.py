import json
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirevet_client.encoding import encode

SPECIAL = st.sampled_from([None, float("nan"), float("inf"), "null", 2**70])
VALUES = st.recursive(
    SPECIAL | st.floats() | st.booleans(),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.sampled_from("abc"), inner)
    ),
    max_leaves=8,
)


@given(VALUES)
def test_a_null_never_hides_a_number_that_is_not_finite(value):
    assert json.dumps(json.loads(encode({"null": value}))) == json.dumps({"null": value})
    assert json.dumps(json.loads(encode([value]))) == json.dumps([value])


def test_nor_one_in_an_array():
    assert encode({"a": None, "b": np.array([np.nan])}) == b'{"a": null, "b": [NaN]}'


def test_what_json_cannot_hold_is_named_with_its_place():
    with pytest.raises(TypeError, match=r"^JSON cannot hold a date \(at /runs/1/day\)$"):
        encode({"n": 1, "runs": [{}, {"day": date(2026, 1, 1)}]})
