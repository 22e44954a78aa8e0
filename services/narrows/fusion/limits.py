"""The most that fusion takes, beyond the engine's own limits."""

TRANSFER_BYTES = 2 << 30
"""Of all the uploads and downloads in progress."""
LOG_ENTRIES = 200_000
LOG_BYTES = 4 << 30
"""Of one search in memory, with its score maps."""
BELIEF_BYTES = 2 << 30
"""A change that makes a belief larger is not stored, since every replica that loaded it would run short."""
LOOKS = 10_000
REQUEST_ID_CHARACTERS = 128
WAIT_SECONDS = 300
EXPIRY_SECONDS = 10 * 365 * 86400
PAGE_SIZE = 1000
ASSIGNMENTS = 256
LISTED_IDS = 1024
RASTER_CELLS = 512 * 512
RANKED_OBJECTS = 10_000
