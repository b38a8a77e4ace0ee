"""A Hypothesis strategy for the messages that a contract accepts."""

import json
from contextlib import suppress
from typing import Any

from wirevet import _api
from wirevet._api import Contract, Folders
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.model.errors import WirevetError

try:
    from hypothesis import reject
    from hypothesis import strategies as st

    from wirevet.testing._drawing import MessageGenerator, UnsatisfiableError
except ModuleNotFoundError as error:
    raise ImportError(
        f"wirevet.testing.messages needs {error.name}; install the hypothesis extra: "
        "pip install hypothesis hypothesis-jsonschema"
    ) from None

from wirevet.contracts.schema.normal_form import NormalForm
from wirevet.testing._blending import blend, example_messages
from wirevet.testing._message_schema import message_schema

_ATTEMPTS = 5


def messages(contract: str | Contract, *, contracts: Folders = None) -> st.SearchStrategy[Any]:
    """Messages, as Python values, that `wirevet.check` accepts for a contract or a family."""
    selector, setup = _api._choose(contract, contracts)
    members = (
        [selector.contract] if selector.contract else [e.contract for e in selector.candidates]
    )
    described = [each for each in members if _has_a_schema(each)]
    if not described:
        raise WirevetError(f"{members[0].name} has no schema to draw messages from")
    # Its first use builds Unicode tables, which inside a test would fail a health check.
    st.text().validate()
    return st.one_of([_accepted(each, selector, setup) for each in described])


def _has_a_schema(contract: CompiledContract) -> bool:
    return not (contract.reads_text or contract.definition.data.get("last_resort"))


def _accepted(
    contract: CompiledContract, selector: ContractSelector, setup: _api._Setup
) -> st.SearchStrategy[Any]:
    form = NormalForm()
    schema = message_schema(contract, form)

    def is_accepted(message: Any) -> bool:
        return bool(_api._check(json.dumps(message), selector, setup))

    examples = example_messages(contract, is_accepted)

    @st.composite
    def accepted_messages(draw: st.DrawFn) -> Any:
        for _ in range(_ATTEMPTS):
            with suppress(UnsatisfiableError):
                message = MessageGenerator(draw, form).value([schema])
                if is_accepted(message):
                    return message
                if examples:
                    return blend(draw(st.sampled_from(examples)), message, is_accepted)
        return reject()

    return accepted_messages()
