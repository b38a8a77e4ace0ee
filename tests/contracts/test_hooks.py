import pytest

import wirevet
from support import write_contract


def test_a_misspelt_hook_is_a_load_error():
    write_contract(
        "mine/base", "abstract = true\n[define]\ntrouble = 'null'\n[values]\nx.from = 'trouble'"
    )
    write_contract("mine/child", "extends = 'base'\n[define]\ntroubles = '1'")
    with pytest.raises(wirevet.ContractError, match='nothing uses it; did you mean "trouble"'):
        wirevet.Contract.load("child", contracts="mine")
