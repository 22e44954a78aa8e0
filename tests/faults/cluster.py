"""Two fusion and two selector processes on one store, the links between them, and what can befall them."""

import asyncio
import signal
from collections import Counter
from contextlib import AsyncExitStack, suppress

import redis

from narrows.runtime.address import Address
from narrows.runtime.processes import PrivateRedis, ServeProcess


class Link:
    """A TCP relay that can let requests through and lose their replies."""

    def __init__(self, target):
        self._target = Address.parse(target)
        self._writers = set()
        self._dropping = False

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self._cut()

    async def drop_replies(self, seconds):
        self._dropping = True
        await asyncio.sleep(seconds)
        self._cut()
        self._dropping = False

    def _cut(self):
        for writer in self._writers:
            writer.transport.abort()

    async def _relay(self, near_reader, near_writer):
        with suppress(OSError, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection(*self._target)
            await asyncio.gather(
                self._copy(near_reader, far_writer, replies=False),
                self._copy(far_reader, near_writer, replies=True),
            )
        near_writer.close()

    async def _copy(self, reader, writer, replies):
        self._writers.add(writer)
        try:
            while (data := await reader.read(1 << 16)) and not writer.is_closing():
                if not (replies and self._dropping):
                    writer.write(data)
                    await writer.drain()
        finally:
            self._writers.discard(writer)
            writer.close()


class Cluster(AsyncExitStack):
    def __init__(self, folder, store, program, longest_pause):
        super().__init__()
        self._folder, self._store, self._program = folder, store, program
        self._longest_pause = longest_pause
        self._busy = set()
        self.redis, self.services, self.links, self.fronts = None, [], [], []
        self.injected = Counter()

    async def start(self):
        self.store_url = f"sqlite:///{self._folder}/narrows.sqlite"
        if self._store == "redis":
            self.redis = self.enter_context(PrivateRedis(self._folder))
            self.store_url = self.redis.url
        for _ in range(2):
            url = self.store_url
            if self.redis:
                url = f"redis://{await self._link(url.removeprefix('redis://'))}"
            selector = self._serve("selector", "--store", url)
            fusion = self._serve("fusion", "--store", url, "--selector", await self._link(selector.address))
            self.fronts.append(await self._link(fusion.address))
        for service in self.services:
            await asyncio.to_thread(service.wait_until_ready)

    def _serve(self, *arguments):
        service = ServeProcess(*arguments)
        service.command[service.command.index("narrows")] = self._program
        service.start(wait=False)
        self.callback(service.kill)
        self.services.append(service)
        return service

    async def _link(self, target):
        self.links.append(await self.enter_async_context(Link(target)))
        return self.links[-1].address

    def logged_errors(self):
        lines = (line for service in self.services for line in service.output.splitlines())
        return [line for line in lines if '"level": "error"' in line or line.startswith("Traceback")]

    def faults(self):
        """Each kind of fault, as a name, a method, and the targets that it can have."""
        selectors, fusions = self.services[::2], self.services[1::2]
        kinds = [
            ("kill fusion", self._kill, fusions),
            ("kill a selector", self._kill, selectors),
            ("restart a service with SIGTERM", self._drain, self.services),
            ("pause a service", self._pause, self.services),
            (
                "drop replies to clients",
                self._drop,
                [link for link in self.links if link.address in self.fronts],
            ),
            (
                "drop replies to services",
                self._drop,
                [link for link in self.links if link.address not in self.fronts],
            ),
        ]
        if self.redis:
            kinds += [
                ("kill Redis", self._kill, [self.redis]),
                ("pause Redis", self._pause, [self.redis]),
                ("flush scripts", self._flush_scripts, [self.redis]),
                ("fill Redis", self._fill, [self.redis]),
            ]
        return kinds

    async def inject(self, name, method, target, severity):
        """Faults overlap, but on different targets. `severity` is from 0 to 1."""
        while target in self._busy:
            await asyncio.sleep(0.01)
        self._busy.add(target)
        await method(target, severity)
        self._busy.remove(target)
        self.injected[name] += 1

    async def kill_everything(self):
        """What is then still in the store was on its disk."""
        processes = [*filter(None, [self.redis]), *self.services]
        for process in processes:
            assert process.child.poll() is None, f"a process died by itself:\n{process.output[-4000:]}"
            process.kill()
        if self.redis:
            await asyncio.to_thread(self.redis.start)

    async def _kill(self, process, severity):
        assert process.child.poll() is None, f"a process died by itself:\n{process.output[-4000:]}"
        await asyncio.to_thread(process.kill)
        await asyncio.sleep(severity / 2)
        await asyncio.to_thread(process.start)

    async def _drain(self, process, _):
        assert await asyncio.to_thread(process.stop) == 0, process.output[-4000:]
        await asyncio.to_thread(process.start)

    async def _pause(self, process, severity):
        process.child.send_signal(signal.SIGSTOP)
        try:
            await asyncio.sleep(0.1 + self._longest_pause * severity**2)
        finally:
            process.child.send_signal(signal.SIGCONT)

    async def _drop(self, link, severity):
        await link.drop_replies(0.1 + severity / 2)

    async def _flush_scripts(self, *_):
        await asyncio.to_thread(self._tell_redis, "SCRIPT", "FLUSH")

    async def _fill(self, _, severity):
        """The limit goes to about what is in use, so that only some writes fit, and then far below."""
        used = (await asyncio.to_thread(self._tell_redis, "INFO"))["used_memory"]
        for limit in (used, 1, 0):
            await asyncio.to_thread(self._tell_redis, "CONFIG", "SET", "maxmemory", limit)
            await asyncio.sleep(0.1 + severity / 2 if limit else 0)

    def _tell_redis(self, *command):
        with redis.Redis(host="127.0.0.1", port=self.redis.port, socket_timeout=60) as client:
            return client.execute_command(*command)
