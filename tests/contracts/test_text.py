"""The expected numbers are what JavaScript's String() and toFixed() print."""

import pytest

from wirevet.text.numbers import fixed, shortest
from wirevet.text.quoting import either, excerpt, printable
from wirevet.text.secrets import mask_secrets
from wirevet.text.suggestions import nearest
from writing_samples import AS_SENT, SPELLED_OUT


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (11.0, "11"),
        (100, "100"),
        (-0.0, "0"),
        (0.1 + 0.2, "0.30000000000000004"),
        (1e-6, "0.000001"),
        (1.5e-7, "1.5e-7"),
        (1e20, "100000000000000000000"),
        (1e21, "1e+21"),
        (-(10**30), "-1e+30"),
        (5e-324, "5e-324"),
        (10**400, "Infinity"),
        (float("-inf"), "-Infinity"),
        (float("nan"), "NaN"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_shortest(number, text):
    assert shortest(number) == text


@pytest.mark.parametrize(
    ("number", "decimals", "text"),
    [
        (0.5, 0, "1"),
        (2.5, 0, "3"),
        (-2.5, 0, "-3"),
        (8.25, 1, "8.3"),
        (8.35, 1, "8.3"),
        (1.005, 2, "1.00"),
        (0.125, 2, "0.13"),
        (-0.0, 2, "0.00"),
        (-0.001, 2, "-0.00"),
        (7, 3, "7.000"),
        (1e21, 1, "1e+21"),
    ],
)
def test_fixed_rounds_the_exact_binary_value_half_up(number, decimals, text):
    assert fixed(number, decimals) == text


@pytest.mark.parametrize(
    "text",
    ["task-with-a-rather-long-name", "risk-assessment-of-the-quarter", "the password is wrong"],
)
def test_ordinary_text_is_not_masked(text):
    assert mask_secrets(text) == text


def test_an_excerpt_that_masking_shrinks_still_shows_that_it_was_cut():
    assert excerpt("sk-" + "a" * 1000 + " and more") == "[masked]…"


def test_a_suggestion_is_made_only_for_a_near_miss():
    assert [nearest(word, ["goal_found"]) for word in ("goalFound", "timeout", 7)] == [
        "goal_found",
        None,
        None,
    ]


def test_a_long_list_of_choices_is_counted():
    assert [either(list("abcd"[:n]), 3) for n in (1, 3, 4)] == [
        "a",
        "a, b or c",
        "a, b, c or 1 more",
    ]


@pytest.mark.parametrize("before", range(65_500, 65_700, 17))
def test_a_secret_is_masked_wherever_it_lies_in_a_long_text(before):
    secrets = f'ghp_{"a1" * 200} "api_key": "{"b2" * 8}" sk-{"c3" * 40_000} end'
    masked = '[masked] "api_key": "[masked]" [masked] end'
    assert mask_secrets(" " * before + secrets) == " " * before + masked


def test_writing_is_shown_as_sent_and_what_hides_or_acts_is_spelled_out():
    assert list(map(printable, AS_SENT)) == AS_SENT
    assert {text: printable(text) for text in SPELLED_OUT} == SPELLED_OUT
