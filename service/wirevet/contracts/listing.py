"""A contract's generated code, as its author reads it."""

from collections import defaultdict

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.analysis import reads
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.shortcut import write_shortcut

_LEGEND = """\
# root is the message and part its section; at an end they are the stream's facts and a summary.
# run is the stream's state, and out the findings so far. Skip is raised when a null is met.
#
# The fields that each key reads:"""


def generated_code(contract: CompiledContract) -> str:
    trees: defaultdict[str, list[Node]] = defaultdict(list)
    for expression in contract.expressions:
        trees[expression.key.partition(": ")[0]].append(expression.tree)
    fields = {key: ", ".join(sorted(map(str, reads(*each)))) for key, each in trees.items()}
    lines = [f"#   {repr(f'{key}: {names}')[1:-1]}" for key, names in fields.items() if names]
    shortcuts = [
        write_shortcut(contract, [each], keeps=False) for each in contract.versioning.schemas
    ]
    sources = contract.program.sources() + [each.source for each in shortcuts if each]
    return "\n\n\n".join(["\n".join([_LEGEND, *lines]), *sources])
