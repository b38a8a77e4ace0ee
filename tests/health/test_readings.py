import pytest

import wirevet
from support import write_contract


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (
            "share(t)",
            "indicator hot could not be evaluated: the number 200 is neither true nor false",
        ),
        ("mean(t)", "gives 200.0, which is not float_0_1"),
    ],
)
def test_a_broken_indicator_is_red_and_says_why(value, reason):
    indicator = f"[[indicator]]\nname = 'hot'\nrepresentation = 'float_0_1'\nvalue = '{value}'"
    report = wirevet.check_stream([{"t": 200}], "oven", contracts=write_contract("oven", indicator))
    assert report.health["level"] == "red"
    assert reason in report.health["indicators"]["hot"]["reason"]
