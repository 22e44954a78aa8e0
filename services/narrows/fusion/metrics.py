"""What fusion counts. Labels are bounded, so none names a search or a player."""

from collections.abc import Iterable

from prometheus_client import Counter, Gauge

from narrows.engine import events
from narrows.engine.estimate import Outcome

CREATED = Counter("narrows_searches_created", "Searches that were started.")
OUTCOMES = Counter("narrows_outcomes", "Times that a search stopped, by its outcome.", ["outcome"])
ANSWERS = Counter("narrows_answers", "Answers that were logged.")
PLAYER_SECONDS = Counter("narrows_player_seconds", "Time spent on answers and skips.")
SKIPS = Counter("narrows_skips", "Questions that a player could not answer.")
EXPIRIES = Counter("narrows_expiries", "Questions that expired or were released.")
LOOKS = Counter("narrows_looks", "Pieces of evidence that were fused.")
RETRACTIONS = Counter("narrows_retractions", "Answers, looks, players and verdicts taken back.")
VERDICTS = Counter("narrows_verdicts", "Results that were confirmed or rejected.", ["verdict"])
GAIN_BITS = Counter("narrows_gain_bits", "By how much searches' entropy fell, counted as each one stops.")
CONFLICTS = Counter("narrows_commit_conflicts", "Commits that were tried again since another came first.")
SELECTOR_FAILURES = Counter("narrows_selector_failures", "Answers that were committed with no next question.")
OPEN_SEARCHES = Gauge("narrows_open_searches", "The backlog: searches in the store that have no outcome.")
WAITING = Gauge("narrows_waiting_calls", "Long polls and watchers that are waiting for a change.")
CACHE_BYTES = Gauge("narrows_fusion_cache_bytes", "The estimated size of the searches held in memory.")
CACHED_SEARCHES = Gauge("narrows_fusion_cached_searches", "Searches held in memory.")
BLOB_STORE_UP = Gauge("narrows_blob_store_up", "0 while the blob store cannot be reached.")
BLOB_DISK_USED = Gauge("narrows_blob_disk_used_bytes", "In use on the disk that the blob store is on.")
BLOB_DISK_MAX = Gauge("narrows_blob_disk_max_bytes", "The size of that disk, or 0 for a bucket.")

_OUTCOMES = {outcome: OUTCOMES.labels(outcome.value) for outcome in Outcome}
_COUNTS = {
    events.Answered: ANSWERS,
    events.Skipped: SKIPS,
    events.Expired: EXPIRIES,
    events.Observed: LOOKS,
    events.Retracted: RETRACTIONS,
    events.Confirmed: VERDICTS.labels("confirmed"),
    events.Rejected: VERDICTS.labels("rejected"),
}


def count(committed: Iterable[events.Event]) -> None:
    for event in committed:
        if type(event) is events.Stopped:
            _OUTCOMES[event.outcome].inc()
        elif counter := _COUNTS.get(type(event)):
            counter.inc()
            PLAYER_SECONDS.inc(getattr(event, "seconds", 0.0))
