"""Paths to fields within a versioned section, and what a schema says about them."""

from collections.abc import Iterator

from wirevet.contracts.schema.shape import Shape

Path = tuple[str | None, ...]
"""A step of None stands for every item of an array."""

_DEEPEST = 6


def parse_path(text: str, shape: Shape) -> Path:
    """`a.b[].c`. A name that holds a dot itself is recognised if the schema declares it."""
    words = text.split(".")
    path: list[str | None] = []
    while words:
        lengths = range(len(words), 0, -1)
        count = next((n for n in lengths if _name(".".join(words[:n])) in shape.declared), 1)
        word, words = ".".join(words[:count]), words[count:]
        steps = [_name(word), *[None] * ((len(word) - len(_name(word))) // 2)]
        path += steps
        shape = shape_at(shape, tuple(steps))
    return tuple(path)


def _name(word: str) -> str:
    while word.endswith("[]"):
        word = word[:-2]
    return word


def show_path(path: Path) -> str:
    return "".join("[]" if step is None else f".{step}" for step in path)[1:]


def is_under(path: Path, ancestor: Path) -> bool:
    return path[: len(ancestor)] == ancestor


def array_of(path: Path) -> Path:
    """The path up to its last array item, or () if it passes none."""
    return path[: max((n + 1 for n, step in enumerate(path) if step is None), default=0)]


def shape_at(shape: Shape, path: Path) -> Shape:
    return shape.at(0 if step is None else step for step in path)


def declares(shape: Shape, path: Path) -> bool:
    return all(
        step is None or step in shape_at(shape, path[:n]).declared for n, step in enumerate(path)
    )


def lacks(shape: Shape, path: Path) -> bool:
    """Stronger than not declaring it: an object that names no field at all may hold any."""
    for step in path:
        if step is not None and shape.names and step not in shape.declared:
            return True
        shape = shape_at(shape, (step,))
    return False


def declared_paths(shape: Shape) -> Iterator[Path]:
    """Breadth first, and to a fixed depth, since a schema may refer to itself."""
    level: list[tuple[Path, Shape]] = [((), shape)]
    for _ in range(_DEEPEST):
        below: list[tuple[Path, Shape]] = []
        for path, each in level:
            fields = [((*path, name), each.child(name)) for name in each.names]
            yield from (field for field, _ in fields)
            below += fields + ([((*path, None), each.child(0))] if each.child(0).covered else [])
        level = below
