"""The most that one console process takes."""

BODY_BYTES = 2 << 20
IMAGE_BYTES = 8 << 30
"""An upload waits in the temporary folder, and is never whole in memory."""
TABLE_BYTES = 256 << 20
DETECTION_BYTES = 64 << 20
UPLOAD_FILES = 10_000
BODY_SECONDS = 30.0
"""The longest silence while a request's body arrives."""
CONNECTIONS = 4096
OPEN_REQUESTS = 128
"""Of one person."""
WAIT_SECONDS = 25.0
"""Of a long poll. Proxies commonly give up after 30 or 60."""
TILE_CACHE_BYTES = 192 << 20
