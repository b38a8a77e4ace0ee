import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wirevet_client._encoding import encode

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
