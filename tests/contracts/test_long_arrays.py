import wirevet
from support import codes, write_contract

RULE = (
    "[[rule]]\ncode = '{}'\nseverity = 'info'\nmessage = '{{x}}'\neach = 'x in xs'\nwhen = '{}'\n"
)


def test_a_flood_of_notes_does_not_hide_a_rejection():
    toml = RULE.format("note", "x >= 0") + RULE.format("bad", "x == 299") + "rejects = true"
    verdict = wirevet.check({"xs": list(range(300))}, "xs", contracts=write_contract("xs", toml))
    assert (verdict.status, codes(verdict)[-1]) == ("rejected", "bad")


def test_once_holds_across_the_items_of_one_message():
    folder = write_contract("xs", RULE.format("note", "x > 0") + "once = true")
    assert codes(wirevet.check({"xs": [1, 2]}, "xs", contracts=folder)) == ["note"]
