"""The service, over gRPC and HTTP."""

import os

# Read when grpc is imported. A worker never uses gRPC, so a fork need not pause gRPC's threads.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
