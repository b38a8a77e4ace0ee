"""Where a contract's messages state their version, and the schema of each version."""

from typing import NamedTuple

from wirevet.contracts.schema.validate import Schema


class Versioning(NamedTuple):
    path: tuple[str, ...]
    field: str | None
    default: int | None
    optional: bool
    all_or_nothing: bool
    schemas: dict[int, Schema]
    """Of the accepted versions."""
    deprecated: dict[int, str]
    """For each such version, the date on which it is to be retired."""
    retired: dict[int, Schema | None]
    """A schema that is still listed lets messages be converted to its version."""

    @property
    def all_schemas(self) -> dict[int, Schema]:
        return {n: each for n, each in sorted((self.retired | self.schemas).items()) if each}
