import json

import pytest

from support import codes

SKIPPED, FAILED = "skipped", "failed"
MESSAGE = {
    "one": 1,
    "zero": 0,
    "half": 0.5,
    "yes": True,
    "nothing": None,
    "word": "Hello",
    "xs": [1, 2, 3],
    "flags": [True],
    "deep": {"a": {"b": 2}, "odd-key": 3},
    "rows": [{"cells": [1]}, {"cells": [2, 9]}],
    "from": "me",
}


def rule(when, code="hit", message="m", more=""):
    return (
        f'[[rule]]\ncode = "{code}"\nseverity = "info"\n'
        f"when = {json.dumps(when)}\nmessage = {json.dumps(message)}\n{more}\n"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one + 2 * 3 - 8 / 4 == 5 and 7 // 2 == 3 and 7 % 2 == one and -one < +half", True),
        ("0 < half < one <= 1.0", True),
        ("word > 'A' and word >= word", True),
        ("(one if yes else zero) == 1", True),
        # A missing field reads as null.
        ("gone == null and nothing == null and gone.a.b == null and word.a == null", True),
        ("xs[9] == null and xs[true] == null and deep[0] == null and xs[half] == null", True),
        ("gone == 0", False),
        ("gone != 'a'", True),
        ("gone", False),
        ("'a' in gone", False),
        ("matches(gone, 'a') or starts_with(gone, 'a') or any(x for x in gone)", False),
        # Arithmetic or ordering on null skips the rule.
        ("gone > 1", SKIPPED),
        ("gone < one", SKIPPED),
        ("nothing + 1 == 1", SKIPPED),
        ("len(gone) == 0", SKIPPED),
        ("gone > 1 or yes", SKIPPED),
        ("yes or gone > 1", True),
        # Booleans are not numbers.
        ("yes == 1", False),
        ("yes == one", False),
        ("zero == false", False),
        ("true in xs", False),
        ("flags == [1]", False),
        ("[1] in [flags]", False),
        ("yes + 1 == 2", FAILED),
        ("yes > 0", FAILED),
        ("one", FAILED),
        # Any other failure is a finding.
        ("one / zero > 1", FAILED),
        ("word > one", FAILED),
        ("word * 3 == 1", FAILED),
        ("sqrt(-one) > 0", FAILED),
        ("len(one) > 0", FAILED),
        ("1 in one", FAILED),
        ("pluck(rows, 'cells') == [[1], [2, 9]] and pluck(deep, 'b') == [2]", True),
        ("total(xs) == 6 and total(pluck(word, 'a')) == null", True),
        ("total(flags) == 1", FAILED),
        ("[number('2.50'), number('1e1'), number(3)] == [2.5, 10, 3]", True),
        ("[number('two'), number('inf'), number(true)] == [null, null, null]", True),
        ("url_parameter('http://h/?reseed=1&seed=a%20b&seed=3#x', 'seed') == 'a b'", True),
        ("url_parameter('http://h/seed=1?a=2#&seed=3', 'seed') == null", True),
        (r"keep_lines('ab\r\nc\nbd', '^b', 'c$') == 'c\nbd' and keep_lines(xs, '') == null", True),
        (r"drop_lines('ab\nc', 'b') == 'c' and drop_lines(word, 'x', 'H') == null", True),
        ("checksum('llo', checksum('He', 0)) == checksum(word, 0)", True),
        ("checksum(rows, 0) == checksum(deep, 0) or checksum(xs, 0) == checksum(xs, 1)", False),
        ("xs[0] == 1 and xs[-1] == 3 and xs[4 / 2] == 3", True),
        ("deep.a.b == 2 and deep['odd-key'] == 3 and field('from') == root['from']", True),
        ("2 in xs and 'ell' in word and 'a' in deep and word not in ['a', 'b']", True),
        (
            "abs(-2) == 2 and floor(half) == 0 and min(one, half, 3) == half and max(1, 2) == 2",
            True,
        ),
        ("coalesce(gone, zero, 1) == 0 and lower(word) == 'hello' and len(deep) == 2", True),
        (r"extract(word, 'H(\w)') == 'e' and matches(word, r'\bHel')", True),
        ("join(['a', 1, word], '-') == 'a-Hello'", True),
        ("join([text(11.0), text(0.5), text(yes), text(word)], ' ') == '11 0.5 true Hello'", True),
        ("text(18446744073709551615) == '18446744073709551615' and text(gone) == null", True),
        ("is_number(half) and is_text(word) and is_list(xs) and is_object(deep)", True),
        ("is_number(yes)", False),
        ("all(x > 0 for x in xs) and any(any(c == 9 for c in r.cells) for r in rows)", True),
        # Python's own names are fields like any other.
        ("word.__class__ == null and __builtins__ == null and run == null and out == null", True),
        ("word == \"') or ('\"", False),
    ],
)
def test_meaning(own, text, expected):
    contract = own(rule(text, "holds") + rule(f"not ({text})", "does_not"))
    verdict = contract.check(MESSAGE)
    outcomes = {True: ["holds"], False: ["does_not"], SKIPPED: [], FAILED: ["rule_error"] * 2}
    assert (verdict.status, codes(verdict)) == ("accepted", outcomes[expected])


def test_a_failure_names_its_rule_and_spares_the_others(own):
    failure, other = own(rule("word > 1", "first") + rule("yes")).check(MESSAGE).findings
    assert (
        failure.message == 'rule first could not be evaluated: the string "Hello" is not a number'
    )
    assert other.code == "hit"


def test_items_that_fail_alike_are_one_finding(own):
    contract = own(rule("x / zero > 1", more='each = "x in xs"'))
    assert codes(contract.check(MESSAGE)) == ["rule_error"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("__import__('os')", "is not a known function"),
        ("word.upper() == 'A'", "call functions by name"),
        ("(lambda: true)()", "is not allowed"),
        ("9 ** 9 ** 9 > 1", "is not allowed"),
        ("1 << 99 > 1", "is not allowed"),
        ("[x for x in xs] == xs", "is not allowed"),
        ("f'{word}' == word", "is not allowed"),
        ("(x := true)", "is not allowed"),
        ("xs[1:] == xs", "is not allowed"),
        ("len(*xs) > 1", "is not allowed"),
        ("yes) or (yes", "brackets or quotes do not match"),
        ("'a' * 999 == word", "is a string, where a number is needed"),
        ("one + 1", "is a number, where true or false is needed"),
        ("one > 1e999", "only finite numbers"),
        ("word == b'a'", "only finite numbers"),
        (" ", "the expression is empty"),
        ("yes && yes", "write and, or, not"),
        ("!yes", "write and, or, not"),
        ("one = 1", "compare with =="),
        ("one === 1", "compare with =="),
        ("from == 'me'", "write field('from')"),
        ("lenn(xs) > 1", 'did you mean "len"?'),
        ("len(xs, 1) > 1", "takes 1 argument"),
        ("len(xs, where=yes) > 1", "takes no named arguments"),
        ("mean(one) > 1", "belongs in an indicator or an end rule"),
        ("found('hitt')", 'did you mean "hit"?'),
        ("opened('call') > 1", "in an end rule"),
        ("repeated(one, per='run')", "use segment or stream"),
        ("any(xs)", "any(TEST for NAME in ARRAY)"),
        ("any(any(x == y for y in xs) for x in xs)", "must run over a part of x"),
        ("matches(word, word)", "must be a fixed string"),
        ("matches(word, '(?=a)')", "linear time"),
        (r"matches(word, '\bHel')", "write the pattern as r'...'"),
        ("not " * 2000 + "yes", ""),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_refused_at_load(error, text, problem):
    found = error(rule(text))
    assert found.startswith("rule hit: when: ")
    assert problem in found


def test_a_misspelt_field_is_refused_with_a_suggestion(error):
    schema = {"properties": {"usage": {"properties": {"tokens": {}}}}}
    for text, name in (("usge == 1", "usage"), ("usage.token == 1", "tokens")):
        found = error('schema = "v1.schema.json"\n' + rule(text), v1=schema)
        assert found.endswith(f'did you mean "{name}"?')


def test_definitions_cannot_multiply_without_bound(error):
    doubling = "".join(f'd{n + 1} = "d{n} + d{n}"\n' for n in range(40))
    assert "too long" in error(f'[define]\nd0 = "1"\n{doubling}' + rule("d40 > 1"))


def test_a_pattern_that_would_backtrack_matches_at_once(own):
    assert codes(own(rule("not matches(word, '^(a+)+$')")).check({"word": "a" * 9999 + "b"})) == [
        "hit"
    ]


@pytest.mark.parametrize(
    "toml",
    [
        rule("any(x in ys for x in xs)"),
        rule("any(matches(text, 'z') or x > 9 for x in xs)"),
        rule("x in ys", more='each = "x in xs"'),
    ],
)
def test_a_loop_gives_up_rather_than_take_quadratic_time(own, toml):
    contract = own(toml)
    assert codes(contract.check({"xs": [1, 2], "ys": [2], "text": "z"})) == ["hit"]
    huge = {"xs": [1] * 3000, "ys": [2] * 3000, "text": "a" * 1_000_000}
    assert codes(contract.check(huge)) == ["rule_error"]


def test_a_loop_may_read_each_of_its_own_items_in_full(own):
    contract = own(rule("any(matches(x, 'z') for x in xs)"))
    assert codes(contract.check({"xs": ["a"] * 3000 + ["a" * 1_000_000 + "z"]})) == ["hit"]


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{one} {half} {yes} {gone} {word} {xs}", "1 0.5 true null Hello [1, 2, 3]"),
        (
            "{half:.0%} {half:+.2f} {-half:+.0f} {word:json} { one : .1f }",
            '50% +0.50 -1 "Hello" 1.0',
        ),
        ("{{{one}}} {deep['odd-key']} {'a:b' if yes else 'c'}", "{1} 3 a:b"),
        ("{gone + 1:.1f} {word:.1f}", "null Hello"),
        ("{sneaky}", "{one}\\x1b[0m\\n"),
    ],
)
def test_templates(own, template, text):
    verdict = own(rule("true", message=template)).check(MESSAGE | {"sneaky": "{one}\x1b[0m\n"})
    assert verdict.findings[0].message == text


@pytest.mark.parametrize(
    ("template", "problem"),
    [
        ("a { b", "double it"),
        ("{one:>9999}", "is not a format"),
        ("{ }", "empty"),
        ("{one!r}", "cannot read"),
    ],
)
def test_a_bad_template_is_refused_at_load(error, template, problem):
    found = error(rule("true", message=template))
    assert found.startswith("rule hit: message: ")
    assert problem in found
