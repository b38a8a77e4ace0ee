"""The input formats. Detection tries them in this order, and falls back on JSON."""

from wirevet.inputs.base import FormatReader
from wirevet.inputs.json.reader import JsonReader
from wirevet.inputs.otlp.reader import OtlpReader
from wirevet.inputs.sse import EventReader
from wirevet.inputs.tables.reader import TableReader
from wirevet.inputs.text import TextReader

FORMATS: dict[str, type[FormatReader]] = {
    "json": JsonReader,
    "otlp": OtlpReader,
    "text": TextReader,
    "sse": EventReader,
    "table": TableReader,
}
