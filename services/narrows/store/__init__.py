"""Where logs, records and blobs are kept: Redis for a deployment, SQLite for one process on its own."""
