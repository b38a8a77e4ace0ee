"""The finding codes that the engine gives by itself, under any contract."""

GENERAL_CODES = frozenset(
    {
        "invalid_json",
        "truncated_json",
        "invalid_row",
        "non_finite",
        "too_large",
        "too_deep",
        "limit_exceeded",
        "missing_field",
        "wrong_type",
        "invalid_enum",
        "out_of_range",
        "unknown_field",
        "schema_violation",
        "unknown_version",
        "partial_fields",
        "section_absent",
        "rule_error",
        "no_contract",
        "input_broken_off",
        "encoding_assumed",
        "data_outside_event",
        "duplicate_key",
        "field_never_arrived",
        "field_always_null",
        "field_always_default",
        "field_undeclared",
    }
)
