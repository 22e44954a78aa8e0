"""Ray without its calls to other hosts. `python -m narrows.experiments.node` replaces `ray start`.

By default Ray queries cloud metadata services, reports its use, and finds its own address by way of a public
DNS server. The settings that stop that must be in the environment before Ray is imported.
"""

import argparse
import os
import tempfile
from pathlib import Path


def isolate_ray(home: Path) -> None:
    """Set the variables that keep Ray from contacting other hosts. `home` is a private folder."""
    # The private home must not hide the user's own packages, compiled kernels or token.
    os.environ.setdefault("PYTHONUSERBASE", str(Path.home() / ".local"))
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    if (token := Path.home() / ".ray" / "auth_token").exists():
        os.environ.setdefault("RAY_AUTH_TOKEN_PATH", str(token))
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(
        HOME=str(home),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="disabled://",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # On Linux too, this is what stops the search for an address.
        RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
        GRPC_ENABLE_FORK_SUPPORT="0",
    )
    os.environ.setdefault("RAY_AUTH_MODE", "token" if _has_token() else "disabled")


def _has_token() -> bool:
    return bool(os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH"))


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a Ray node. Other options are those of `ray start`.")
    parser.add_argument("--node-ip-address", required=True, help="This machine's, as the others reach it.")
    parser.add_argument("--head", action="store_true", help="Start a cluster; or join one, with --address.")
    own, others = parser.parse_known_args()
    if own.head and not _has_token():
        parser.error("whoever reaches a cluster can run code on it; put a secret in RAY_AUTH_TOKEN")
    options = [f"--node-ip-address={own.node_ip_address}", "--block", "--num-gpus=0", '--resources={"TPU":0}']
    options += ["--head", "--include-dashboard=false"] if own.head else []
    with tempfile.TemporaryDirectory(prefix="narrows-") as home:
        isolate_ray(Path(home))
        from ray._private import ray_constants, services
        from ray.scripts import scripts

        # Ray lets a node join only with the search for an address on, and then searches though it has one.
        ray_constants.ENABLE_RAY_CLUSTER = True
        services.get_node_ip_address = lambda address=None: own.node_ip_address
        scripts.start([*options, *others])


if __name__ == "__main__":
    main()
