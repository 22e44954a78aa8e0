"""The sensor adapter: makes a player of a Python function, a gRPC service or a simulation."""
