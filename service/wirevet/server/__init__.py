"""The service, over gRPC and HTTP."""
