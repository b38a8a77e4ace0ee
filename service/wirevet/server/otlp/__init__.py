"""The OTLP receiver: what an export does, and how gRPC and HTTP spell it."""
