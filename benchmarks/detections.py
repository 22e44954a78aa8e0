"""Reading a detector's output for all of a survey's images, in CPU seconds.

The peer is pycocotools, which indexes the same results by image and checks none of the boxes.
"""

import argparse
import contextlib
import io
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO

from narrows import Scene, Survey, read_detections

SCENE = Scene([(0, 2400), (0, 1350)], target_size=150)
BOXES = 10


def write(folder, names):
    random, results, rows = np.random.default_rng(0), [], ["image,left,top,width,height,score,label"]
    (folder / "labels").mkdir()
    for name in names:
        lines = []
        for kind, box in enumerate(random.uniform(5, 500, (BOXES, 4)).round(3).tolist()):
            score = round(random.random(), 4)
            results.append({"image_id": name, "category_id": kind, "bbox": box, "score": score})
            rows.append(",".join(map(str, [name, *box, score, kind])))
            centred = np.add(box, [box[2] / 2, box[3] / 2, 0, 0]) / (2400, 1350, 2400, 1350)
            lines.append(" ".join(f"{value:g}" for value in (kind, *centred, score)))
        (folder / f"labels/{name}.txt").write_text("\n".join(lines))
    (folder / "results.json").write_text(json.dumps(results))
    (folder / "boxes.csv").write_text("\n".join(rows))


def measure(path, names):
    survey, start = Survey(dict.fromkeys(names, SCENE)), time.process_time()
    found = read_detections(path, survey)
    seconds = time.process_time() - start
    print(f"{path.name:17} {len(names):7,} images {len(found.boxes):9,} boxes {seconds:6.2f} s")
    if path.suffix == ".json":
        start = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            truth = COCO()
            truth.dataset = {"info": {}, "images": [{"id": name} for name in names], "categories": []}
            truth.createIndex()
            truth.loadRes(str(path))
        print(f"{'  pycocotools':48} {time.process_time() - start:6.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000)
    names = [f"IMG_{number:06}" for number in range(parser.parse_args().images)]
    if data := os.environ.get("NARROWS_TEST_DATA"):
        rows = Path(data, "camera_traps/images.csv").read_text().splitlines()[1:]
        measure(Path(data, "camera_traps/predictions.json"), [row.split(",")[0] for row in rows])
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), names)
        for source in ("results.json", "boxes.csv", "labels"):
            measure(Path(folder, source), names)


if __name__ == "__main__":
    main()
