"""OpenTelemetry's protocol, OTLP: export requests to messages that stand alone."""
