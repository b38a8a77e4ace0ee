"""The functions that are generated for a contract, each when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wirevet.contracts.blocks import BlockType, write_changes
from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import find_tag
from wirevet.contracts.expressions.generate import Block, Expression, Function
from wirevet.contracts.expressions.simplify import Known, Lookup, Simplifier
from wirevet.contracts.expressions.tree import Node, Types
from wirevet.contracts.steps import Pair, Rule, Sampling, Segments, State, assign, write_updates
from wirevet.model.verdicts import Finding

Routine = Callable[[Any, Any, Any, list[Finding]], Any]
"""Takes root, part, run and out."""

Check = Callable[[Any, Any, Any, list[Finding], int], bool]
"""Takes the line too, and says whether a rule rejects the message."""

_PARAMETERS = "root, part, run, out"
_POPULATION_AT = {"segment_end": "segments", "stall": "stalls"}
# A branch for each tag takes longer to generate than a short input takes to check.
MESSAGES_BEFORE_SPECIALISING = 1000
_BATCHES_BEFORE_SPECIALISING = 200


@dataclass(eq=False)
class Program:
    """A contract's steps as trees, and the code for them.

    `check` is all that happens to a message that has passed its schema: segments, rules, samples,
    pairs and states, in one function, with one branch for each value of the contract's tag.
    """

    select: Expression | None
    rules: dict[str, list[Rule]]
    """By when they run: "message", "segment_end", "stall" or "end"."""
    samplings: list[Sampling]
    pairs: list[Pair]
    blocks: list[BlockType]
    states: list[State]
    segments: Segments | None
    values: list[Expression]
    stream_values: list[Expression]
    field_types: dict[str, Types]
    """What the schemas let through, for fields of the section."""
    remembers: bool
    """Whether a stream has anything to keep from one message to the next."""

    def __post_init__(self) -> None:
        self._compiled: dict[str, Callable[..., Any]] = {}
        self._unspecialised: dict[str, Check] = {}
        self._batches = 0

    def check(self, *, in_stream: bool, messages_so_far: int) -> Check:
        """For the next batch of messages."""
        name = "check_in_stream" if in_stream else "check_alone"
        self._batches += 1
        if (
            name in self._compiled
            or messages_so_far >= MESSAGES_BEFORE_SPECIALISING
            or self._batches > _BATCHES_BEFORE_SPECIALISING
        ):
            return self.routine(name)
        if name not in self._unspecialised:
            function = Function(name, _PARAMETERS + ", line")
            self._write_check(function, in_stream=in_stream, by_tag=False)
            self._unspecialised[name] = function.compile()
        return self._unspecialised[name]

    def routine(self, name: str) -> Callable[..., Any]:
        """One of the functions that `_writers` names."""
        if name not in self._compiled:
            self._compiled[name] = self._written(name).compile()
        return self._compiled[name]

    def compile_all(self) -> None:
        for name in self._writers:
            self.routine(name)

    def sources(self) -> list[str]:
        return [self._written(name).source for name in self._writers]

    def _written(self, name: str) -> Function:
        function = Function(name, _PARAMETERS + ", line" * name.startswith("check"))
        self._writers[name](function)
        return function

    @cached_property
    def _writers(self) -> dict[str, Callable[[Function], None]]:
        return {
            "select": self._write_select,
            "check_in_stream": lambda f: self._write_check(f, in_stream=True),
            "check_alone": lambda f: self._write_check(f, in_stream=False),
            "values": lambda f: _write_values(f, self.values, self._schema_facts),
            "sample_without_section": self._write_without_section,
            "sample_ignored": lambda f: self._write_samples(f, "ignored"),
            "segment_end": lambda f: self._write_end(f, "segment_end"),
            "stall": lambda f: self._write_end(f, "stall"),
            "end": lambda f: self._write_end(f, "end"),
            "stream_values": lambda f: _write_values(f, self.stream_values, {}),
            "sample_stream": lambda f: self._write_samples(f, "streams"),
        }

    def samplings_of(self, population: str) -> list[Sampling]:
        return [each for each in self.samplings if each.aggregate.population == population]

    def _write_select(self, function: Function) -> None:
        with function.block() as block:
            if self.select:
                assign(block, "selected", self.select, once=True)
            block.line("return selected" if self.select else "return True")

    def _write_without_section(self, function: Function) -> None:
        self._write_samples(function, "messages", lambda e: t.NONE if e.op == "version" else None)

    def _write_samples(self, function: Function, population: str, *known: Lookup) -> None:
        with function.block(*known) as block:
            for each in self.samplings_of(population):
                each.write(block)
            block.line("return")

    def _write_end(self, function: Function, at: str) -> None:
        with function.block() as block:
            for rule in self.rules[at]:
                rule.write(block, at_end=True)
            for each in self.samplings_of(_POPULATION_AT.get(at, "")):
                each.write(block)
            block.line("return")

    def _write_check(self, function: Function, *, in_stream: bool, by_tag: bool = True) -> None:
        known = self._schema_facts | self._state_facts | {t.IN_STREAM: t.constant(in_stream)}
        remembers, simplify = in_stream and self.remembers, Simplifier(known)
        trees = self._message_trees(remembers=remembers) if by_tag else []
        if not (tag := find_tag(map(simplify, trees))):
            self._write_case(function, [known], 1, remembers=remembers)
            return
        with function.block() as block:
            block.line("tag = ", tag.read)
        for value in tag.values:
            with function.block() as block:
                block.line("if ", t.equal(t.variable("tag"), value), ":")
            self._write_case(function, [known, {tag.read: value}], 2, remembers=remembers)
        types = tag.read.types - t.NULL if t.NONE in tag.values else tag.read.types
        otherwise = dict.fromkeys(tag.tests, t.FALSE) | {tag.read: t.variable("tag", types)}
        function.add("# any other tag")
        self._write_case(function, [known, otherwise], 1, remembers=remembers)

    def _write_case(
        self, function: Function, known: list[Known], depth: int, *, remembers: bool
    ) -> None:
        if remembers and self.segments:
            with function.block(*known, depth=depth) as block:
                self.segments.write(block)
        if remembers:
            function.add("if run.first is None: run.first = part", depth)
        with function.block(*known, depth=depth) as block:
            self._write_rules(block)
            for each in self.samplings_of("messages"):
                each.write(block)
            if remembers:
                for pair in self.pairs:
                    pair.write(block)
                changes_blocks = write_changes(block, self.blocks)
                write_updates(block, self.states)
                if changes_blocks:
                    block.line("if changes: run.change_blocks(changes, line, out)")
                block.line("run.prev, run.last_line = part, line")
            block.line("return False")

    def _write_rules(self, block: Block) -> None:
        may_reject = any(rule.rejects for rule in self.rules["message"])
        if may_reject:
            block.line("rejected = False")
        for rule in self.rules["message"]:
            rule.write(block)
        if may_reject:
            block.line("if rejected: return True")

    def _message_trees(self, *, remembers: bool) -> list[Node]:
        trees = [t.conjunction(rule.applies, rule.when) for rule in self.rules["message"]]
        for each in self.samplings_of("messages"):
            trees += [each.where, *each.aggregate.arguments]
        if remembers:
            trees += [side.when.tree for pair in self.pairs for side in (pair.opens, pair.closes)]
            trees += [each.update.tree for each in self.states]
        return trees

    @cached_property
    def _schema_facts(self) -> Known:
        """A section has passed a schema, and so have `prev` and `first`."""
        known: Known = {}
        for name, types in self.field_types.items():
            known[t.field(name)] = t.field(name, types)
            for earlier in (t.memory("prev"), t.memory("first")):
                known[t.member(earlier, name)] = t.member(earlier, name, types | t.NULL)
        return known

    @cached_property
    def _state_facts(self) -> Known:
        """A state has the type of its initial value, or one that an update can give it."""
        types = {each.name: t.types_of(each.initial) for each in self.states}
        while True:
            known = {t.state(name): t.state(name, each) for name, each in types.items()}
            simplify = Simplifier(self._schema_facts | known)
            wider = {
                each.name: types[each.name] | (simplify(each.update.tree).types & _STORABLE)
                for each in self.states
            }
            if wider == types:
                return known
            types = wider


_STORABLE = t.BOOL | t.NUMBER | t.TEXT


def _write_values(function: Function, values: list[Expression], known: Known) -> None:
    """A tuple, with null for a value that is missing or fails."""
    with function.block(known) as block:
        row: list[str | Node] = []
        for number, each in enumerate(values):
            if (tree := block.simplify(each.tree)).is_safe and tree.is_stable:
                row += [tree, ", "]
            else:
                block.comment(each.key)
                assign(block, f"value{number}", each, once=True)
                row.append(f"value{number}, ")
        block.line("return (", *row, ")")
