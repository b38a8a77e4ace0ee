"""What a caller asks of the engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.inputs.frames import DEFAULT_MAX_BYTES
from wirevet.model.verdicts import Finding, Verdict

if TYPE_CHECKING:
    from wirevet.engine.sampling import Sampler

Inspector = Callable[[CompiledContract, bytes, Any, Verdict], list[Finding]]
"""Takes a further look at a parsed message once it has its verdict, and may add findings."""


@dataclass(frozen=True)
class Options:
    max_bytes: int = DEFAULT_MAX_BYTES
    all_verdicts: bool = False
    """Otherwise a message with no finding is counted and gets no object."""
    values: bool = True
    """Otherwise a verdict returned only for its findings may lack its values."""
    split_arrays: bool = True
    may_be_lone_message: bool = False
    """The sender may have meant a stream of one message as a message, and not as a run."""
    keeps: bool = False
    """Whether updates carry what a store keeps: values, findings and rejected messages."""
    convert_to: int | None = None
    """Every message then gets a verdict, with `converted` in this version if it has one."""
    known_contracts: tuple[str, ...] = ()
    """Those under which the source has sent before. In a feed, only their `guess` counts."""
    inspectors: tuple[Inspector, ...] = ()
    on_segment: Callable[[dict[str, Any]], None] | None = None
    """Is given the contract's stream values for each segment alone, as it ends."""
    sampler: Sampler | None = None
    """With `keeps`, updates also carry the profiles that it makes. One for each session."""
    tools: Mapping[str, bytes] = field(default_factory=dict)
    """The schemas of the tools that the request offered: see `ContractSelector.request_tools`."""
