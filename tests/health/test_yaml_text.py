import yaml
from hypothesis import given
from hypothesis import strategies as st

from wirevet.health.yaml_text import to_yaml

TEXT = st.text() | st.sampled_from(
    ["no", "Null", "1e3", "0x1F", "2027-01-15", "~", "a: b", "\x1b" * 200]
)
SCALARS = TEXT | st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
MAPPINGS = st.dictionaries(
    TEXT,
    st.recursive(SCALARS, lambda inner: st.dictionaries(TEXT, inner, max_size=3)),
    min_size=1,
    max_size=3,
)


@given(MAPPINGS)
def test_a_yaml_parser_reads_back_what_was_written(mapping):
    text = to_yaml(mapping)
    assert yaml.safe_load(text) == mapping
    assert "<" not in text and "`" not in text
