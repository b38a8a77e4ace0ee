"""A Hypothesis strategy for the messages that a contract accepts."""

import json
from contextlib import suppress
from typing import Any

from wirevet import _api
from wirevet._api import Contract, Folders
from wirevet.contracts.catalog import Choice
from wirevet.contracts.errors import WirevetError
from wirevet.contracts.model import CompiledContract
from wirevet.engine.options import Options

try:
    from hypothesis import reject
    from hypothesis import strategies as st

    from wirevet.testing._drawing import Drawing, NoValue
except ModuleNotFoundError as error:
    raise ImportError(
        f"wirevet.testing.messages needs {error.name}: pip install 'wirevet[hypothesis]'"
    ) from None

from wirevet.testing._message_schema import message_schema
from wirevet.testing._normal_form import NormalForm

_ATTEMPTS = 5


def messages(contract: str | Contract, *, contracts: Folders = None) -> st.SearchStrategy[Any]:
    """Messages, as Python values, that a contract or a member of a family accepts alone."""
    choice, options = _api._choose(contract, contracts)
    members = [choice.contract] if choice.contract else [e.contract for e in choice.candidates]
    readers = [each for each in members if not each.reads_text]
    if not readers:
        raise WirevetError(f"{members[0].name} reads text, so it has no schema to draw from")
    # Its first use builds Unicode tables, which inside a test would fail a health check.
    st.text().validate()
    return st.one_of([_accepted_by(each, options) for each in readers])


def _accepted_by(contract: CompiledContract, options: Options) -> st.SearchStrategy[Any]:
    form = NormalForm()
    schema = message_schema(contract, form)

    @st.composite
    def accepted_messages(draw: st.DrawFn) -> Any:
        for _ in range(_ATTEMPTS):
            with suppress(NoValue):
                message = Drawing(draw, form).value([schema])
                if _api._check(json.dumps(message), Choice(contract), options):
                    return message
        return reject()

    return accepted_messages()
