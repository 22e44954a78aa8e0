"""A real S3 server: SeaweedFS, on loopback, with its telemetry off."""

import json
import os
import secrets
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from narrows.runtime.processes import Process, free_port

BUCKET, ACCESS_KEY, SECRET_KEY = "narrows", "narrows-tests", "a-secret-for-these-tests"


class Seaweed(Process):
    """`settings` are those of `BlobSettings` that reach it, and `env` is the same for `narrows serve`."""

    def __init__(self, folder):
        servers = "master", "volume", "filer", "s3"
        ports = {f"{server}.port{kind}": free_port() for server in servers for kind in ("", ".grpc")}
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {
            **ports,
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.preStopSeconds": 0,
            "filer.localSocket": folder / "filer.sock",
            "s3": "true",
            "s3.localSocket": folder / "s3.sock",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        env = {"PATH": os.environ["PATH"]}
        super().__init__(["weed", "server", *(f"-{name}={value}" for name, value in options.items())], env)
        self._sockets = [f"seaweedfs-*-{port}.sock" for port in ports.values()]
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.settings = {"s3_endpoint": endpoint, "s3_access_key": ACCESS_KEY, "s3_secret_key": SECRET_KEY}
        self.env = {f"NARROWS_{name.upper()}": value for name, value in self.settings.items()}
        self.client = S3Store(
            BUCKET,
            config={"endpoint": endpoint, "aws_endpoint_url_s3": endpoint},
            region="us-east-1",
            access_key_id=ACCESS_KEY,
            secret_access_key=SECRET_KEY,
            client_options={"allow_http": True, "proxy_url": endpoint, "proxy_excludes": "127.0.0.1"},
            retry_config={"max_retries": 0},
        )

    def is_ready(self):
        try:
            # The first upload makes the bucket. The second waits until the server has made its volumes.
            for _ in range(2):
                self.client.put("ready", b"ready")
        except (BaseError, OSError):
            return False
        return True

    def stop(self):
        self.kill()  # It would take ten seconds to stop gracefully.
        for path in (path for pattern in self._sockets for path in Path("/tmp").glob(pattern)):
            path.unlink()
        return 0

    def url(self):
        return f"s3://{BUCKET}/{secrets.token_hex(4)}"

    def key(self, url):
        return url.removeprefix(f"s3://{BUCKET}/")

    def files(self, url):
        return [found["path"] for found in self.client.list(self.key(url)).collect()]
