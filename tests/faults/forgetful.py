"""`narrows` without its deduplication: no search remembers a request id. The harness must notice."""

from narrows.cli.main import main
from narrows.replica.cached_search import CachedSearch

if __name__ == "__main__":
    CachedSearch.requests = property(lambda _: {}, lambda *_: None)
    main()
