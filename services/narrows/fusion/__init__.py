"""The only writer of search logs: it checks each request, runs the engine, and commits what that logs."""
