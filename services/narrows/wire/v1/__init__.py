"""Stubs generated from protos/narrows/v1 by scripts/generate_stubs.py."""
