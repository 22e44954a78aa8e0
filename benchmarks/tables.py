"""Loading a CSV of 100,000 objects and 1,000 questions. Goal: under 30 s and 2 GB, in step with size.

Each load runs in a process of its own. The peer is pandas, if it is installed: `read_csv` into one
array, which checks and interprets no cell.
"""

import argparse
import importlib.util
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

QUESTIONS = 1000
CELLS = {
    "scale": ["-1", "-0.5", "0", "0.5", "1"],
    "words": ["yes", "no", "no", ""],
    "shares": [f"{n / 1000:.3f}" for n in range(1001)],
    "categories": ["red", "green", "blue", "red|blue", ""],
    "numbers": [f"{n / 10:g}" for n in range(10_000)],
}


def write(path, rows, kind):
    random, texts = np.random.default_rng(0), np.array(CELLS[kind], dtype=object)
    with path.open("w") as file:
        print("object", *(f"Question {n}?" for n in range(QUESTIONS)), sep=",", file=file)
        for row in range(rows):
            print(
                f"object {row}",
                ",".join(texts[random.integers(len(texts), size=QUESTIONS)].tolist()),
                sep=",",
                file=file,
            )


def load(loader, path):
    start = time.perf_counter()
    if loader == "pandas":
        import pandas

        cells = pandas.read_csv(path, index_col=0).to_numpy()
    else:
        from narrows import Catalog

        cells = Catalog.read(path).cells
    assert cells.shape[1] == QUESTIONS
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(time.perf_counter() - start, time.process_time(), peak / 1e9)


def measure(loader, path):
    command = [sys.executable, "-m", "benchmarks.tables", "--load", loader, path]
    return map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split())


def refusal_seconds(path):
    from narrows import InvalidInput
    from narrows.formats.tables import options, read_table

    with path.open("wb") as file:
        file.truncate(options.MAX_BYTES + 1)
    start = time.perf_counter()
    try:
        read_table(path)
    except InvalidInput:
        return time.perf_counter() - start
    raise AssertionError("a file past the limit was read")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="every kind of cell")
    parser.add_argument("--load", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.load:
        return load(*given.load)
    cases = [("scale", rows) for rows in (10_000, 30_000, 100_000)]
    cases += [(kind, 100_000) for kind in CELLS if given.full and kind != "scale"]
    peers = ["pandas"] if importlib.util.find_spec("pandas") else []
    print(__doc__.splitlines()[0])
    print("cells          rows    MB  loader   seconds  CPU seconds  CPU ns a cell  peak GB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for kind, rows in cases:
            write(path, rows, kind)
            for loader in ["narrows", *(peers if rows == 100_000 else [])]:
                seconds, cpu, peak = measure(loader, path)
                print(
                    f"{kind:10}  {rows:7,}  {path.stat().st_size / 1e6:4.0f}  {loader:7}  {seconds:7.1f}"
                    f"  {cpu:11.1f}  {1e9 * cpu / rows / QUESTIONS:13.0f}  {peak:7.2f}",
                    flush=True,
                )
        print(f"A file past the limit is refused in {1000 * refusal_seconds(path):.1f} ms")


if __name__ == "__main__":
    main()
