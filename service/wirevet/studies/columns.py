"""Tables for a terminal."""

from collections.abc import Collection, Sequence

from wirevet.text.quoting import excerpt


def aligned(rows: Sequence[Sequence[str]], left: Collection[int] = (0,)) -> list[str]:
    """`left` holds the indices of the columns of text. The others are set to the right."""
    cells = [[excerpt(cell, 60) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index in left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]
