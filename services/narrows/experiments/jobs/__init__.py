"""Experiments as jobs: `calls` answers gRPC, `jobs` keeps them in the store, and `runner` drives them."""
