"""A volume in S3-compatible storage, through obstore.

The client is always given its endpoint and its keys. Without them it would ask a cloud's metadata address.
"""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from obstore.exceptions import BaseError
from obstore.store import S3Store

from narrows.engine.errors import InvalidInput
from narrows.store.files.settings import S3, BlobSettings
from narrows.store.files.volume import TIMEOUT_SECONDS, Status, Volume

if TYPE_CHECKING:
    from obstore import ObjectMeta

_PART_BYTES = 8 << 20
"""S3 takes at most 10,000 parts, so a file may have 80 GB."""
_ERROR_CODE = re.compile(r"<Code>(\w+)</Code>|status code: (\d+[\w ]*)")


class Bucket(Volume):
    def __init__(self, url: str, settings: BlobSettings) -> None:
        self.address = url.rstrip("/") + "/"
        name, _, prefix = self.address.removeprefix(S3).partition("/")
        self._endpoint = endpoint = settings.s3_endpoint.strip().rstrip("/")
        if not re.fullmatch(r"https?://[^/@\s]+(/\S*)?", endpoint):
            raise InvalidInput("--s3-endpoint: write it as https://HOST or http://HOST:PORT")
        if not (settings.s3_access_key and settings.s3_secret_key):
            raise InvalidInput(f"--s3-access-key and --s3-secret-key: {url} needs them; give both")
        keys: Any = {
            "access_key_id": settings.s3_access_key.strip(),
            "secret_access_key": settings.s3_secret_key.strip(),
            "expires_at": None,
        }
        client: Any = {
            "allow_http": endpoint.startswith("http://"),
            "connect_timeout": timedelta(seconds=2),
            "read_timeout": timedelta(seconds=TIMEOUT_SECONDS),
            "timeout": timedelta(minutes=5),
            # Naming a proxy that applies to no host is the only way to ignore HTTP_PROXY and its like.
            "proxy_url": endpoint,
            "proxy_excludes": f"*,{urlsplit(endpoint).hostname}",
        }
        # AWS_ENDPOINT_URL_S3 in the environment would take precedence over the first alone.
        endpoints: Any = {"endpoint": endpoint, "aws_endpoint_url_s3": endpoint}
        try:
            if settings.s3_ca:
                client["root_certificate"] = settings.s3_ca.read_bytes()
            self._store = S3Store(
                name,
                prefix=prefix or None,
                config=endpoints,
                region=settings.s3_region,
                credential_provider=lambda: keys,  # As arguments, they would be joined by AWS_SESSION_TOKEN.
                virtual_hosted_style_request=False,
                client_options=client,
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
            )
        except (BaseError, OSError, ValueError) as error:
            raise InvalidInput(f"{url}: {str(error).splitlines()[0]}; check it and --s3-ca") from None

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            codes = [name or status for name, status in _ERROR_CODE.findall(str(error))]
            cause = f"replied {codes[-1]}" if codes else "does not answer, or its certificate is not trusted"
            raise self.unavailable(f"{self._endpoint} {cause}") from None

    async def status(self, key: str) -> Status | None:
        with self._calling(), suppress(FileNotFoundError):
            return _status(await self._store.head_async(key))
        return None

    async def read(self, key: str, start: int, stop: int) -> tuple[bytes, Status] | None:
        with self._calling(), suppress(FileNotFoundError):
            reply = await self._store.get_async(key, options={"range": (start, stop)})
            status = _status(reply.meta)
            return bytes(await reply.bytes_async()), status
        return None

    async def write(self, key: str, chunks: AsyncIterator[bytes]) -> None:
        with self._calling():
            await self._store.put_async(key, chunks, chunk_size=_PART_BYTES, max_concurrency=2)

    async def delete(self, key: str) -> None:
        with self._calling(), suppress(FileNotFoundError):
            await self._store.delete_async(key)

    async def usage(self) -> tuple[int, int]:
        await self.status("probe")
        return 0, 0


def _status(meta: "ObjectMeta") -> Status:
    return Status(meta["size"], meta["e_tag"] or str(meta["last_modified"]))
