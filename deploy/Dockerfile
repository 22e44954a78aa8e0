# From the repository's root: docker build --file deploy/Dockerfile --tag narrows:0.1.0 .
FROM python:3.11-slim-bookworm AS packages
COPY pyproject.toml constraints.txt README.md /source/
COPY services /source/services
RUN python -m venv /opt/narrows/venv \
    && /opt/narrows/venv/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[parquet,plot,ray]'

FROM python:3.11-slim-bookworm
# tini reaps what Ray and sensors leave behind. rasterio's wheel needs libexpat.
# A new Docker volume takes its owner from the folder that it is mounted on.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 tini \
    && rm -r /var/lib/apt/lists \
    && useradd --uid 10001 --user-group --home-dir /opt/narrows/home narrows \
    && install --directory --owner narrows --group narrows --mode 700 /var/lib/narrows/blobs
COPY --from=packages /opt/narrows/venv /opt/narrows/venv
COPY --chmod=755 deploy/image /opt/narrows

# Only /tmp needs to be writable.
ENV PATH=/opt/narrows/venv/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/kernels \
    XDG_CACHE_HOME=/tmp/cache \
    XDG_CONFIG_HOME=/tmp/config \
    PYTHONUNBUFFERED=1

# narrows keeps its own Ray from contacting other hosts. These do so for the `ray` command, which KubeRay runs.
# Without the file in HOME, Ray would query cloud metadata addresses.
ENV HOME=/opt/narrows/home \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled:// \
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 \
    RAY_ENABLE_UV_RUN_RUNTIME_ENV=0 \
    RAY_AUTH_MODE=token \
    GRPC_ENABLE_FORK_SUPPORT=0

RUN mkdir -p /opt/narrows/kernels \
    && /opt/narrows/entrypoint.sh python /opt/narrows/warm_up.py \
    && cp -R /tmp/kernels /opt/narrows \
    && chmod -R a+rX /opt/narrows/kernels \
    && rm -rf /tmp/kernels /tmp/cache /tmp/config

USER 10001:10001
WORKDIR /tmp
EXPOSE 50051 8051 9464
ENTRYPOINT ["tini", "--", "/opt/narrows/entrypoint.sh"]
CMD ["narrows", "--help"]
