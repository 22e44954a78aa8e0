"""Very large GeoTIFFs that are quick to make, and a deployment that has a blob store and a root."""

import math
import secrets
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from itertools import cycle, islice

import imagecodecs
import numpy as np
import PIL.Image
import tifffile

from narrows import connect
from narrows.runtime.processes import PrivateRedis, ServeProcess, free_port
from tests.support.console import Console

TILE = 512
_GEOREFERENCE = [
    (33550, "d", 3, (0.3, 0.3, 0)),  # The size of a pixel, in metres.
    (33922, "d", 6, (0, 0, 0, 500_000, 5_000_000, 0)),  # Where the first pixel is.
    (34735, "H", 16, (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32631)),  # UTM zone 31N.
]


def large_geotiff(path, side, quality=75):
    """A square of JPEG tiles, with overviews. Every level repeats 31 crops of the demo's photograph."""
    photograph = np.asarray(PIL.Image.open(files("narrows.demo") / "aerial.jpg").convert("RGB"))
    crops = (np.ascontiguousarray(photograph[at : at + TILE, at : at + TILE]) for at in range(0, 310, 10))
    tiles = [imagecodecs.jpeg8_encode(crop, level=quality, subsampling="420") for crop in crops]
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for level in range(((side - 1) // TILE).bit_length() + 1):
            length = math.ceil(side / 2**level)
            tiff.write(
                islice(cycle(tiles), math.ceil(length / TILE) ** 2),
                shape=(length, length, 3),
                dtype="u1",
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="ycbcr",
                subsampling=(2, 2),
                subfiletype=int(level > 0),
                extratags=() if level else _GEOREFERENCE,
                metadata=None,
            )
    return path


@contextmanager
def imagery_deployment(folder, **variables):
    """Yield a `Console`, its fusion and its selector. `folder` gets the subfolders "root" and "blobs"."""
    with ExitStack() as stack:
        token, listen = secrets.token_hex(16), f"127.0.0.1:{free_port()}"
        (folder / "root").mkdir()
        env = {
            "NARROWS_STORE": stack.enter_context(PrivateRedis(folder)).url,
            "NARROWS_SUPERVISOR_TOKEN": token,
            "NARROWS_BLOBS": str(folder / "blobs"),
            "NARROWS_IMAGE_ROOT": str(folder / "root"),
            **variables,
        }
        selector = ServeProcess("selector", env=env)
        fusion = ServeProcess("fusion", "--selector", selector.address, env=env)
        console = ServeProcess("console", "--server", fusion.address, "--console-listen", listen, env=env)
        for process in (selector, fusion, console):
            process.start(wait=False)
            stack.push(process)
        for process in (selector, fusion, console):
            process.wait_until_ready()
        client = stack.enter_context(connect(fusion.address, token=token))
        yield (
            Console(f"http://{listen}", token, console, client, env["NARROWS_STORE"], fusion.address),
            fusion,
            selector,
        )
