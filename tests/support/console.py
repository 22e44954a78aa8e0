"""A console in its own process before fusion and Redis, and ways to act as the people who use it."""

import io
import secrets
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx
import numpy as np
import PIL.Image

from narrows import connect
from narrows.client import Client
from narrows.runtime.processes import PrivateRedis, ServeProcess, free_port


@dataclass
class Console:
    url: str
    token: str
    """A supervisor's."""
    process: ServeProcess
    client: Client
    store: str
    fusion: str

    def link(self, token=None):
        return f"{self.url}/sign-in#{token or self.token}"

    def call(self, method, path, token=None, headers=(), **request):
        """As the supervisor, unless given another token, or "" for none."""
        token = self.token if token is None else token
        headers = {**({"authorization": f"Bearer {token}"} if token else {}), **dict(headers)}
        with httpx.Client(trust_env=False, verify=False, timeout=120) as http:
            return http.request(method, f"{self.url}/api{path}", headers=headers, **request)

    def invite(self, name):
        """Return their token."""
        return self.call("POST", "/invitations", json={"name": name}).json()["link"].partition("#")[2]


@contextmanager
def console_deployment(folder):
    with ExitStack() as stack:
        token, listen = secrets.token_hex(16), f"127.0.0.1:{free_port()}"
        env = {
            "NARROWS_STORE": stack.enter_context(PrivateRedis(folder)).url,
            "NARROWS_SUPERVISOR_TOKEN": token,
        }
        fusion = ServeProcess("fusion", env=env)
        console = ServeProcess("console", "--server", fusion.address, "--console-listen", listen, env=env)
        for process in (fusion, console):
            process.start(wait=False)
            stack.push(process)
        for process in (fusion, console):
            process.wait_until_ready()
        client = stack.enter_context(connect(fusion.address, token=token))
        yield Console(f"http://{listen}", token, console, client, env["NARROWS_STORE"], fusion.address)


def field_with_dot(width, height, x, y, radius=12):
    """A PNG file: a grey-green field, with one red dot."""
    rows, columns = np.ogrid[:height, :width]
    pixels = np.empty((height, width, 3), np.uint8)
    pixels[:] = 60, 110, 80
    pixels[(columns + 0.5 - x) ** 2 + (rows + 0.5 - y) ** 2 < radius**2] = 255, 0, 0
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "png", compress_level=1)
    return file.getvalue()
