"""`narrows` without its deduplication: no search remembers a request id. The harness must notice."""

from narrows.cli.main import main
from narrows.replica.copy import Copy

if __name__ == "__main__":
    Copy.requests = property(lambda _: {}, lambda *_: None)
    main()
