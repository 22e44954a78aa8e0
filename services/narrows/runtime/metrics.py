"""The metrics of every process. A service defines its own beside its code, with bounded labels."""

from prometheus_client import Gauge, Histogram

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

CALL_SECONDS = Histogram(
    "narrows_grpc_call_seconds",
    "How long gRPC calls took. Streams and long polls count their whole length.",
    ["service", "method", "code"],
    buckets=LATENCY_BUCKETS,
)
OPEN_CALLS = Gauge("narrows_grpc_open_calls", "gRPC calls in progress, long polls and streams included.")
MAX_CALLS = Gauge("narrows_grpc_max_calls", "The number of open calls past which new ones are refused.")
READY = Gauge("narrows_ready", "1 while this process can take calls.")
STORE_UP = Gauge("narrows_store_up", "1 while the store answers.")
STORE_USED = Gauge("narrows_store_used_bytes", "What the store holds, or 0 if it does not say.")
STORE_MAX = Gauge("narrows_store_max_bytes", "What the store may hold, or 0 if unlimited or unknown.")
CERTIFICATE_EXPIRY = Gauge(
    "narrows_certificate_expiry_timestamp_seconds",
    "When this server's certificate expires, or 0 without TLS.",
)
