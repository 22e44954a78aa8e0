"""Experiments as jobs: `calls` answers gRPC, `board` keeps them in the store, and `runner` drives them."""
