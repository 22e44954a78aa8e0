"""The adapters through which sensors and people play."""
