"""What decides a verdict apart from the schemas: `select`, rejecting rules and a few settings.

Expressions are never proved to agree. They are the same, or a counterexample is sought.
"""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from wirevet.compat.logic import formula as f
from wirevet.compat.logic.formula import FALSE, TRUE, Formula, all_of, any_of
from wirevet.compat.sides import Side
from wirevet.contracts.expressions.syntax import parse

_NAMED = ("thresholds", "define", "values", "state")
_EXPRESSIONS = ("when", "each", "from", "update", "key", "starts", "opens", "closes", "orphan")
_STATEFUL = {"prev", "first", "repeated", "found"}
_LITERALS = {"true": True, "false": False, "null": None}
_MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}


def unproved(writer: Side, reader: Side) -> Iterator[str]:
    """Why the reader might refuse a message of the writer's that its schemas allow."""
    sent = {*writer.versions}

    def across_versions(side: Side, meaning: Any) -> Any:
        return meaning, _migrations_read(side, str(meaning), max(sent, default=0))

    selects = [across_versions(e, _normalized(e, e.data.get("select"))) for e in (writer, reader)]
    if selects[0] != selects[1]:
        yield "`select` differs"
    if writer.contract.reads_text != reader.contract.reads_text:
        yield "`input` differs"
    if reader.contract.nan_anywhere_rejects and not writer.contract.nan_anywhere_rejects:
        yield "`non_finite` is stricter, so a bare NaN may be rejected"

    def in_each_version(side: Side, rule: dict[str, Any]) -> list[Any]:
        meaning = across_versions(side, _normalized_rule(side, rule))
        limit = rule.get("versions")
        # The oldest version of a limited rule decides the unit of a computed field.
        unit = min(limit) if limit and meaning[1] else None
        return [(meaning, version, unit) for version in sent.intersection(limit or sent)]

    known = [each for rule in _rejecting(writer) for each in in_each_version(writer, rule)]
    for rule in _rejecting(reader):
        if any(each not in known for each in in_each_version(reader, rule)):
            yield f"the rule {rule['code']} rejects messages, and is not the same on both sides"


def likely_accepted(side: Side) -> Formula:
    """Roughly, that a message is selected and no rule rejects it. It only steers the search."""
    fired = any_of(
        _RuleApproximation(side, side.contract.versioning.path).test(parse(rule["when"]))
        & _is_of(side, rule.get("versions"))
        for rule in _rejecting(side)
        if "each" not in rule
    )
    return ~fired & _RuleApproximation(side, ()).test(parse(side.data.get("select", "true")))


def _migrations_read(side: Side, expressions: str, newest: int) -> list[Any]:
    """What the migrations up to a version say about fields that these expressions may name."""
    steps = {step for route in side.contract.routes.values() for step in route}
    return [
        (step.source, step.target, path, step.follow(path), step.replacements.get(path), formula)
        for step in sorted(steps, key=lambda each: (each.source, each.target))
        if max(step.source, step.target) <= newest
        for path in sorted({*step.moves, *step.drops, *step.replacements, *step.computed}, key=str)
        for formula in [step.computed[path].tree if path in step.computed else None]
        if any(repr(name) in expressions for name in (*path, *(step.follow(path) or ())) if name)
    ]


def _is_of(side: Side, versions: list[int] | None) -> Formula:
    path, tag, default, *_ = side.contract.versioning
    if not (versions and tag):
        return TRUE
    test = f.field(tag, f.among(versions)) | (~f.field(tag, TRUE) if default in versions else FALSE)
    return _below(path, test)


def _below(path: Sequence[Any], demand: Formula) -> Formula:
    for step in reversed(path):
        demand = f.field(step, demand)
    return demand


def _rejecting(side: Side) -> list[dict[str, Any]]:
    return [rule for rule in side.data.get("rule", ()) if rule.get("rejects")]


def _normalized_rule(side: Side, rule: dict[str, Any]) -> Any:
    data = side.data
    meaning = _normalized(side, [rule.get("each"), rule["when"]])
    names = meaning[1].keys()
    history = None
    if rule.get("once") or names & {*_STATEFUL, *data.get("state", ())}:
        history = [data.get("segments")]
    if history and (rule.get("once") or "found" in names):
        history += [[_without(each, "message", "severity") for each in data["rule"]]]
        history += [data.get("discriminator"), data.get("pair")]
    section = side.contract.versioning.path
    return meaning, section, rule.get("once", False), _normalized(side, history)


def _normalized(side: Side, written: Any) -> tuple[Any, dict[str, Any]]:
    """Expressions, and the definitions that they use, in a form that ignores layout."""
    reached: dict[str, Any] = {}

    def read(value: Any) -> Any:
        if isinstance(value, dict):
            shown = _without(value, "unit", "format", "description")
            return {k: read(v) if k in _EXPRESSIONS else repr(v) for k, v in shown.items()}
        if isinstance(value, list):
            return [read(each) for each in value]
        if not isinstance(value, str):
            return repr(value)
        tree = parse(value)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id not in reached:
                reached[node.id] = None
                threshold, *others = (side.data.get(table, {}).get(node.id) for table in _NAMED)
                reached[node.id] = [repr(threshold), *(read(each or {}) for each in others)]
        return ast.dump(tree)

    return read(written), reached


def _without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


class _RuleApproximation:
    """Translates comparisons of a field with a constant to formulas. The rest is opaque."""

    def __init__(self, side: Side, section: tuple[str, ...]) -> None:
        self._constants = _LITERALS | side.data.get("thresholds", {})
        self._definitions = side.data.get("define", {})
        self._section = section
        self._fields = side.contract.fields if section == side.contract.versioning.path else None

    def test(self, node: ast.expr) -> Formula:
        try:
            match node:
                case ast.BoolOp(op, values):
                    return (all_of if isinstance(op, ast.And) else any_of)(map(self.test, values))
                case ast.UnaryOp(ast.Not(), operand):
                    return ~self.test(operand)
                case ast.Name(name) if name in self._definitions:
                    return self.test(parse(self._definitions[name]))
                case ast.Name(name) if name in self._constants:
                    return TRUE if self._constants[name] else FALSE
                case ast.Compare(left, ops, rights):
                    return all_of(map(self._comparison, [left, *rights], map(type, ops), rights))
            return self._at(node, f.among([True]))
        except ValueError:
            return f.atom("opaque", None, "an expression is not compared", ast.dump(node))

    def _comparison(self, left: ast.expr, operator: type, right: ast.expr) -> Formula:
        try:
            value = self._constant(right)
        except ValueError:
            left, value = right, self._constant(left)
            operator = _MIRRORED.get(operator, operator)
        if operator in (ast.Eq, ast.NotEq) or isinstance(value, list):
            values = [value] if operator in (ast.Eq, ast.NotEq) else value
            equal = self._at(left, f.among(values))
            equal |= ~self._at(left, TRUE) if None in values else FALSE
            return equal if operator in (ast.Eq, ast.In) else ~equal
        if operator not in _MIRRORED or type(value) not in (int, float):
            raise ValueError
        above = f.atom("above", "number", f.exact(value), operator in (ast.GtE, ast.Lt))
        is_lower_bound = operator in (ast.Gt, ast.GtE)
        return self._at(left, above if is_lower_bound else f.is_a("number") & ~above)

    def _constant(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and node.id in self._constants:
            return self._constants[node.id]
        if isinstance(node, ast.List):
            return [self._constant(each) for each in node.elts]
        return ast.literal_eval(node)

    def _at(self, node: ast.expr, demand: Formula) -> Formula:
        match node:
            case ast.Attribute(owner, name):
                return self._at(owner, f.field(name, demand))
            case ast.Name("root"):
                return demand
            case ast.Name(name) if name not in _STATEFUL and name not in self._definitions:
                names = self._fields.names((name,)).values() if self._fields else ()
                paths = dict.fromkeys([(name,), *names])
                return any_of(_below([*self._section, *each], demand) for each in paths)
        raise ValueError
