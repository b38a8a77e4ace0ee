"""The steps of a check (rules, aggregates, pairs, states), and the statements that each becomes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import needs_stream
from wirevet.contracts.expressions.generate import Block, Expression
from wirevet.contracts.expressions.templates import Template
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.expressions.vocabulary import AGGREGATES, Aggregate
from wirevet.contracts.schema.explain import MAX_FAULTS
from wirevet.model.verdicts import Finding, Severity

_SCOPE = "root, part, run, out"
_NUMERIC = {family for family, kinds in AGGREGATES.values() if kinds[0] == "number"}


class FindingTemplate(NamedTuple):
    """A finding that a contract words itself."""

    code: str
    severity: Severity
    path: str
    message: Template
    when: Expression | None = None

    def finding(self, root: Any, part: Any, run: Any, out: Any, item: Any = None) -> Finding:
        code, severity, path, message, _ = self
        return Finding(code, severity, path, message(root, part, run, out, item))


class Rule(NamedTuple):
    key: str
    each: Node | None
    when: Node
    template: FindingTemplate
    needs_stream: bool = False
    once: bool = False
    rejects: bool = False

    @property
    def applies(self) -> Node:
        return t.IN_STREAM if self.needs_stream else t.TRUE

    def write(self, block: Block, *, at_end: bool = False) -> None:
        applies, when = block.simplify(self.applies), block.simplify(self.when)
        each = self.each and block.simplify(self.each)
        if applies == t.FALSE or _never(when, each):
            return
        block.comment(self.key)
        failed = f"report_once(out, {self.key!r}, error)"
        with block.when(applies), _for_each(block, each, failed):
            if each:
                block.line(f"if out[{MAX_FAULTS}:]{' and rejected' * self.rejects}: break")
            with block.guarded(failed, when), block.when(when):
                self._write_report(block, at_end=at_end)

    def _write_report(self, block: Block, *, at_end: bool) -> None:
        code, name = self.template.code, block.constant("rule", self.template)
        report = f"out.append({name}.finding({_SCOPE}{', item' if self.each else ''}))"
        if at_end or self.once:
            report += f"; run.codes.add({code!r})"
        if self.once:  # a message is never rejected without its reason
            is_new = (
                f"not found(out, {(code,)!r})" if self.rejects else f"{code!r} not in run.codes"
            )
            report = f"if {is_new}: {report}"
        block.line(report)
        if self.once and not self.rejects and not at_end:  # health counts every time
            block.line(f"else: run.finding_counter.count_again({code!r})")
        if self.rejects:
            block.line("rejected = True")


class Sampling(NamedTuple):
    """Takes an aggregate's sample from a message, or from an end."""

    aggregate: Aggregate
    position: int
    """Of its list in `run.samples`."""
    label: str
    """Whom a failure is blamed on."""

    @property
    def where(self) -> Node:
        where = self.aggregate.where
        return t.conjunction(t.IN_STREAM, where) if needs_stream(*self.aggregate.trees) else where

    def write(self, block: Block, *, rehearsal: str = "") -> None:
        """A rehearsal keeps no sample. It is the statement to run if taking one would fail."""
        aggregate, where = self.aggregate, block.simplify(self.where)
        if where == t.FALSE:
            return
        arguments = [block.simplify(each) for each in aggregate.arguments]
        if aggregate.family == "last" and arguments == [t.NONE] and where.is_safe:
            return
        tests: list[str | Node] = [] if where == t.TRUE else [" and ", *_bracketed(where)]
        samples = []
        for number, (tree, nullable) in enumerate(zip(arguments, aggregate.nullable, strict=True)):
            sample = tree
            if nullable and tree == t.NONE and all(each.is_safe for each in (where, *arguments)):
                return
            if nullable and (tree.types & t.NULL or not tree.is_safe):  # Skip would be slower
                tests += [" and ", f"(sample{number} := ", tree, ") is not None"]
                sample = t.node("element", tree.types - t.NULL or t.ANY, name=f"sample{number}")
            if aggregate.family in _NUMERIC:
                sample = block.simplify(t.check("number", sample))
                if tree.op not in ("field", "member", "variable", "literal"):
                    sample = t.call("as_sample", t.NUMBER, sample)  # arithmetic can overflow
            samples.append(sample)
        trees = (where, *arguments, *samples)
        if rehearsal and all(tree.is_safe for tree in trees):
            return
        block.comment(aggregate.key)
        failed = f"run.aggregate_failed(out, {aggregate.key!r}, {self.label!r}, error)"
        with block.guarded(rehearsal or failed, *trees):
            value = samples if len(samples) == 1 else ["(", samples[0], ", ", samples[1], ")"]
            condition = ["if ", *tests[1:], ": "] if tests else []
            keep = "" if rehearsal else f"run.samples[{self.position}].append"
            block.line(*condition, keep, "(", *value, ")")


class PairSide(NamedTuple):
    each: Node | None
    when: Expression
    key: Expression | None
    label: Template


class Pair(NamedTuple):
    name: str
    opens: PairSide
    closes: PairSide
    orphan: FindingTemplate | None
    unanswered: FindingTemplate | None

    def write(self, block: Block) -> None:
        may_open = self._write_side(block, self.opens, "open")
        if may_open:
            block.line("has_opened = matched")
        self._write_side(block, self.closes, "close")
        if may_open:
            block.line(f"if has_opened: run.limit_pair({self.name!r}, root, part, out)")

    def _write_side(self, block: Block, side: PairSide, action: str) -> bool:
        when, each = block.simplify(side.when.tree), side.each and block.simplify(side.each)
        if _never(when, each):
            return False
        block.comment(f"pair.{self.name}.{action}s")
        block.line("matched = []")
        with (
            _for_each(block, each, _report(f"pair.{self.name}")),
            block.guarded(_report(side.when.key), when),
            block.when(when),
        ):
            block.line(f"matched.append({'item' if each else None})")
        with block.under("for item in matched"):
            assign(block, "key", side.key)
            line = "line, " if action == "open" else ""
            block.line(f"run.pairs[{self.name!r}].{action}({line}key, ({_SCOPE}), item)")
        return True


class State(NamedTuple):
    name: str
    initial: Any
    per_segment: bool
    update: Expression


def write_updates(block: Block, states: Sequence[State]) -> None:
    """Every state is updated from the old values of all. Null leaves one as it is."""
    live = [each for each in states if block.simplify(each.update.tree) != t.NONE]
    for number, each in enumerate(live):
        block.comment(each.update.key)
        assign(block, f"new{number}", each.update, once=True)
    for number, each in enumerate(live):
        new, types = f"new{number}", block.simplify(each.update.tree).types
        store = f"run.state[{each.name!r}] = {new}"
        if types <= t.BOOL | t.TEXT | t.NULL:
            block.line(f"if {new} is not None: {store}")
        else:
            with block.under(f"if {new} is not None"):
                is_small = f"type({new}) is int and not {new} >> 60 or type({new}) is float"
                block.line(f"if {is_small}: {store}")
                block.line(f"else: run.update_state({each.name!r}, {new}, out)")


class Segments(NamedTuple):
    key: Expression | None
    starts: Expression | None

    def write(self, block: Block) -> None:
        block.comment("segments")
        assign(block, "key", self.key)
        assign(block, "starts", self.starts)
        block.line("if starts or key != run.segment_key: run.start_segment()")
        block.line("run.segment_key = key")


def assign(block: Block, name: str, expression: Expression | None, *, once: bool = False) -> None:
    """Sets a variable to the value, or to null when there is none."""
    tree = block.simplify(expression.tree) if expression else t.NONE
    if not tree.is_safe:
        block.line(f"{name} = None")
    key = expression.key if expression else ""
    with block.guarded(f"report_once(out, {key!r}, error)" if once else _report(key), tree):
        block.line(f"{name} = ", tree)


def _bracketed(test: Node) -> list[str | Node]:
    return ["(", test, ")"] if test.op in ("or", "if") else [test]


def _report(key: str) -> str:
    return f"out.append(rule_error({key!r}, error))"


def _never(when: Node, each: Node | None) -> bool:
    return when == t.FALSE and (each is None or each.is_safe)


@contextmanager
def _for_each(block: Block, array: Node | None, on_failure: str) -> Iterator[None]:
    if array is None:
        yield
    else:
        with block.guarded(on_failure, array), block.under("for item in ", array):
            yield
