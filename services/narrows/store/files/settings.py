"""Where blobs' files are, as the operator gives it."""

from dataclasses import dataclass, field
from pathlib import Path

S3 = "s3://"


@dataclass(frozen=True, kw_only=True)
class BlobSettings:
    """Each field is the option of `narrows serve` with the same name, which describes it."""

    blobs: str | None = None
    image_root: tuple[str, ...] = ()
    s3_endpoint: str = "http://127.0.0.1:8333"
    s3_region: str = "us-east-1"
    s3_access_key: str | None = None
    s3_secret_key: str | None = field(default=None, repr=False)
    s3_ca: Path | None = None
