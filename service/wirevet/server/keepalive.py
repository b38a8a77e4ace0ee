"""When the gRPC server gives up on a client that does not answer."""

_MAX_MS = 2**31 - 1


def keepalive_options(idle_seconds: float) -> list[tuple[str, int]]:
    """Wait for a silent client a little longer than its streams may be idle.

    A Node producer that is computing answers no ping, and so looks just like a dead one. This
    way it is bound by the idle limit alone, and a dead client's connection is still closed.
    """
    interval = min(max(idle_seconds / 4, 1), 10)
    timeout_ms = round(min((idle_seconds + 2 * interval) * 1000, _MAX_MS))
    return [
        ("grpc.keepalive_time_ms", round(interval * 1000)),
        # A frozen client is noticed only when both of these are set.
        ("grpc.keepalive_timeout_ms", timeout_ms),
        ("grpc.http2.ping_timeout_ms", timeout_ms),
        # A producer may also start to compute while it is connecting.
        ("grpc.server_handshake_timeout_ms", timeout_ms),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", 4_000),
        ("grpc.keepalive_permit_without_calls", 1),
    ]
