"""Catalogs, rasters and results as files. Each module imports its own libraries."""
