"""The service, over gRPC and HTTP."""

import os

# Read when grpc is imported. A worker never uses gRPC, and gRPC's fork handlers can abort it.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
