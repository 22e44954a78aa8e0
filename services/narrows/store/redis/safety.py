"""Whether a Redis will keep what it acknowledges."""

import re
from collections.abc import Mapping

DURABLE_SETTINGS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}
OLDEST_MAJOR_VERSION = 7
_SILENT_SECONDS = 10


def visible_settings(info: Mapping[str, str], config: Mapping[str, str]) -> dict[str, str]:
    """What CONFIG GET shows and, since a managed Redis often hides that, what INFO gives away."""
    settings = {}
    if "aof_enabled" in info:
        settings["appendonly"] = "yes" if info["aof_enabled"] == "1" else "no"
    if "maxmemory_policy" in info:
        settings["maxmemory-policy"] = info["maxmemory_policy"]
    return settings | dict(config)


def why_incompatible(info: Mapping[str, str]) -> str | None:
    version = info.get("redis_version")
    if version and int(version.partition(".")[0]) < OLDEST_MAJOR_VERSION:
        return f"this is Redis {version}; use {OLDEST_MAJOR_VERSION}.0 or later"
    if info.get("cluster_enabled") == "1":
        return "Redis Cluster is not supported; use a single Redis, with replicas if you like"
    return None


def live_replicas(info: Mapping[str, str]) -> int:
    """How many replicas are in step with this primary, and have reported lately."""
    lines = (line for name, line in info.items() if re.fullmatch(r"slave\d+", name))
    replicas = (dict(part.split("=", 1) for part in line.split(",")) for line in lines)
    return sum(
        replica["state"] == "online" and int(replica["lag"]) <= _SILENT_SECONDS for replica in replicas
    )


def why_volatile(settings: Mapping[str, str]) -> str | None:
    changes = [
        f"`{name} {wanted}` (it is {settings[name]})"
        for name, wanted in DURABLE_SETTINGS.items()
        if settings.get(name, wanted) != wanted
    ]
    return f"this Redis can lose acknowledged answers; set {' and '.join(changes)}" if changes else None
