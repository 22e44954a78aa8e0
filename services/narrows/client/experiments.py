"""The clients' calls to the experiments service."""

import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any

from narrows.client import blobs
from narrows.client.transport import Transport
from narrows.wire.v1 import experiments_pb2 as pb

_INLINE_BYTES = 8 << 20


class ExperimentCalls:
    transport: Transport

    async def submit_experiment(
        self,
        kind: str,
        settings: str | Mapping[str, Any],
        files: Mapping[str, bytes] | None = None,
        *,
        id: str = "",
        resume: bool = False,
    ) -> pb.Experiment:
        """Queue an experiment, or return the one that has this id or, with none, these settings.

        Args:
            kind: "hgr", "joint" or "simulate".
            settings: TOML text, or a mapping of plain JSON values.
            files: The content of each file that the settings name.
            resume: Whether to go on with it if it was cancelled or has failed.
        """
        request = pb.SubmitExperimentRequest(id=id, kind=kind, resume=resume)
        if isinstance(settings, str):
            request.toml = settings
        else:
            request.json = json.dumps(dict(settings))
        room = _INLINE_BYTES
        for name, data in (files or {}).items():
            if len(data) <= room:
                request.files[name], room = data, room - len(data)
            else:
                request.blobs[name] = await blobs.put_blob(self.transport, data)
        response: pb.SubmitExperimentResponse = await self.transport.call(request)
        return response.experiment

    async def watch_experiment(self, id: str) -> AsyncGenerator[pb.Experiment, None]:
        """The experiment as it is now and after each change, until it ends."""
        async with aclosing(self.transport.follow(lambda: pb.WatchExperimentRequest(id=id))) as responses:
            async for response in responses:
                yield response.experiment

    async def cancel_experiment(self, id: str) -> pb.Experiment:
        response: pb.CancelExperimentResponse = await self.transport.call(pb.CancelExperimentRequest(id=id))
        return response.experiment

    async def list_experiments(self) -> list[pb.Experiment]:
        pages = self.transport.pages(pb.ListExperimentsRequest(page_size=500))
        return [experiment async for page in pages for experiment in page.experiments]

    async def experiment_results(self, id: str, format: str = "json", table: str = "") -> bytes:
        """A finished experiment's results as "json", or one of its tables as "csv" or "parquet"."""
        request = pb.GetExperimentResultsRequest(id=id, format=format, table=table)

        async def download() -> bytes:
            return b"".join([response.chunk async for response in self.transport.stream(request)])

        return await self.transport.persist(download)

    async def delete_experiment(self, id: str) -> None:
        await self.transport.call(pb.DeleteExperimentRequest(id=id))
