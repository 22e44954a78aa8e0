"""What a deployment says of everything that it stores, as JSON.

It uses only what the manual documents, so that a past release and the present code can both run it.
"""

import json
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from click.testing import CliRunner

from narrows.cli.main import main

COUNTS = ("hits", "misses", "false_alarms", "correct_rejections")


def as_json(value):
    return json.loads(json.dumps(value, default=lambda array: np.asarray(array).tolist()))


def counts(record):
    return [getattr(record, name) for name in COUNTS]


def facts(client, search):
    """What was logged. No later release may change any of it."""
    brief = search.brief()
    images = [image.digest for image in (brief.scene.image, brief.picture) if image.digest]
    entries = [entry for _, entry in search.watch(follow=False)]
    return as_json(
        {
            "events": " ".join(event.WhichOneof("kind") for entry in entries for event in entry.events),
            "outcome": search.outcome,
            "answers": [[one.player, _topic(one.question), one.value, one.seconds] for one in search.answers],
            "pending": [[question.player, _topic(question)] for question in search.pending],
            "players": {player.name: counts(player.record) for player in search.players},
            "description": brief.description,
            "labels": dict(brief.labels),
            "looks": sorted(brief.looks),
            "images": [sha256(client.get_blob(digest)).hexdigest() for digest in images],
        }
    )


def _topic(question):
    return question.text if isinstance(question.topic, int) else np.ravel(question.boxes)


def numbers(search):
    """What is worked out from the log."""
    estimate = search.estimate
    in_catalog = isinstance(estimate.best, str)
    return as_json(
        {
            "best": estimate.best,
            "box": estimate.box,
            "probability": estimate.probability,
            "absent": estimate.absent,
            "entropy_bits": estimate.entropy_bits,
            "belief": search.belief.probabilities
            if in_catalog
            else search.heat_map([4] * len(estimate.best)).ravel(),
        }
    )


def table(catalog):
    """A catalog's cells, each as the probabilities of its column's options."""
    cells = {
        f"{name}: {column.text}": column.levels[cell] if cell < len(column.levels) else []
        for name, row in zip(catalog.objects, catalog.cells, strict=True)
        for column, cell in zip(catalog.columns, row, strict=True)
    }
    return as_json(cells | {"prior": catalog.prior})


def catalogs(client):
    return {
        summary.reference.name: {
            "version": summary.reference.version,
            "lessons": summary.lessons,
            "frozen": summary.frozen,
            "first": table(client.get_catalog(summary.reference.name, 1)),
            "latest": table(client.get_catalog(summary.reference.name)),
        }
        for summary in client.list_catalogs()
    }


def records(client):
    return {player.name: [player.searches, *counts(player.record)] for player in client.list_players()}


def command(store_url, *arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), env={"NARROWS_STORE": store_url})
    assert result.exit_code == 0, result.output
    return result.stdout


def study(store_url):
    with TemporaryDirectory() as folder:
        data = Path(folder, "data")
        command(store_url, "study", "export", "pilot", data)
        return {
            name: json.loads((data / f"{name}.json").read_text()) for name in ("full_games", "oneshot_games")
        }
