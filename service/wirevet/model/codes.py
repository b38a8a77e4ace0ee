"""The finding codes and indicators that wirevet gives by itself, under any contract."""

from typing import NamedTuple


class GeneralCode(NamedTuple):
    severity: str
    """Its usual severity. An override, or the place where it is given, may set another."""
    meaning: str
    rejects: bool = False


def _rejecting(meaning: str, severity: str = "error") -> GeneralCode:
    return GeneralCode(severity, meaning, rejects=True)


GENERAL_CODES = {
    "invalid_json": _rejecting("The message is not JSON."),
    "truncated_json": _rejecting("The message starts as valid JSON, and is cut short."),
    "invalid_row": _rejecting(
        "A table's row has the wrong cell count, a broken quote or an ambiguous cell."
    ),
    "invalid_record": _rejecting("An OTLP record or request has the wrong form."),
    "non_finite": _rejecting("The message has a bare NaN or Infinity, or a number such as 1e999."),
    "too_large": _rejecting("The message is over the size limit."),
    "too_deep": _rejecting("The message is nested over 100 levels."),
    "missing_field": _rejecting("A required field is absent."),
    "wrong_type": _rejecting(
        "A value has a type that the contract does not allow. A boolean is never a number."
    ),
    "invalid_enum": _rejecting(
        "A value is not one of those allowed. A retired one names its successor."
    ),
    "out_of_range": _rejecting("A number is beyond its bounds."),
    "unknown_field": _rejecting("The message has a field that the schema forbids."),
    "schema_violation": _rejecting(
        "The message breaks a schema keyword that has no code of its own."
    ),
    "unknown_version": _rejecting(
        "The contract has no schema for the message's version. It comes alone.", "warning"
    ),
    "retired_version": _rejecting("The message's version is no longer accepted. It comes alone."),
    "partial_fields": _rejecting(
        "Only some of a section's fields are present. The findings beside it name the others.",
        "warning",
    ),
    "deprecated_version": GeneralCode(
        "warning", "The message's version is to be retired, on the date given."
    ),
    "not_convertible": GeneralCode(
        "error", "The message cannot be given in the version that was asked for."
    ),
    "section_absent": GeneralCode(
        "info", "An optional section is missing or null, so there are no values."
    ),
    "rule_error": GeneralCode("error", "An expression of the contract failed on this message."),
    "limit_exceeded": GeneralCode(
        "error", "Too many blocks are open, or their text is too long, so some go unchecked."
    ),
    "no_contract": GeneralCode("error", "The stream is empty, not recognised, or wholly ignored."),
    "input_broken_off": GeneralCode(
        "error", "An input could not be read to its end, or the run was interrupted."
    ),
    "encoding_assumed": GeneralCode("info", "A table is not UTF-8, and was read as Windows-1252."),
    "data_outside_event": GeneralCode(
        "warning",
        "An event stream has a line of JSON without data:, which clients skip. "
        "Only the first is reported.",
    ),
    "duplicate_key": GeneralCode("warning", "Under --strict: an object has a key twice."),
    "field_never_arrived": GeneralCode(
        "warning", "Under --coverage: a field that the schema declares was in no message."
    ),
    "field_always_null": GeneralCode(
        "warning", "Under --coverage: a field was null in every message that had it."
    ),
    "field_always_default": GeneralCode(
        "warning", "Under --coverage: a field held its default, or null, whenever it came."
    ),
    "field_undeclared": GeneralCode(
        "warning", "Under --coverage: messages have a field that the schema does not declare."
    ),
}

# A service adds these after the verdict, so a contract can neither test nor override them.
SERVICE_CODES = {
    "details_omitted": GeneralCode(
        "that of the worst left out",
        "The reply was full. It says how many findings and values were left out here.",
    ),
}

GENERAL_INDICATORS = {
    "input_validity": "Messages that some contract recognised, of all messages. "
    "At worst amber for fewer than 20 from a source that sent nothing else.",
    "source_presence": "Red when a source with expected_within is absent.",
    "schema_drift": "Amber when a source has lost a steady field, or a field has changed type.",
    "store_health": "Red while nothing can be recorded. "
    "Amber, for a day or until a restart, if the store was deleted or replaced.",
    "sink_health": "Amber while the sink cannot be written. "
    "A doctor then reads the old one as unknown.",
    "contract_reload": "Amber while an edit to the contracts or settings is broken.",
    "token_reload": "Amber while an edit to the tokens is broken.",
    "certificate_reload": "Amber while an edit to the certificates is broken.",
    "contract_missing": "Amber while a contract that was used in the last day is not in force. "
    "Restore it, or forget its sources.",
    "certificate_expiry": "Amber within --tls-warn-days of a certificate's expiry, and red after.",
    "notification_health": "Amber while a receiver keeps failing.",
    "ping_health": "Amber while the ping keeps failing.",
    "drift_health": "Amber for 15 minutes after a source's samples could not be compared.",
    "worker_health": "Amber for 15 minutes after a process that checks large messages died, "
    "so that their call was refused.",
}
