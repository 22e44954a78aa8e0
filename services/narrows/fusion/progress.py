"""Replays a search's history for GetProgress, which may take far longer than any other call."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from narrows.engine import scoring
from narrows.engine.state import State

_SLICE_SECONDS = 0.05
_THREAD = ThreadPoolExecutor(1, "progress")
"""All replays take turns on one thread, so that however many there are, they leave the rest for play."""


async def replay(state: State) -> scoring.Progress:
    """The work is done a slice at a time, and stops as soon as the caller is cancelled."""
    remaining, steps = scoring.replay(state), list[scoring.Step]()

    def finish_slice() -> bool:
        until = monotonic() + _SLICE_SECONDS
        for step in remaining:
            steps.append(step)
            if monotonic() > until:
                return False
        return True

    while not await asyncio.wrap_future(_THREAD.submit(finish_slice)):
        pass
    return scoring.progress(state, steps)
