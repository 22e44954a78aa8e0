"""A folder on one machine, shared over gRPC as the blob store of the others."""
