"""What the pages call, under /api. Each module serves one part of the console."""
