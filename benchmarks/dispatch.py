"""A batch of images through a server: the order of `NextQuestions`, against taking the oldest search first.

One image in five holds a target. Each has three false detections, and the detector misses one target in ten.
The times are those of the simulated reference analysts. Run with `python -m benchmarks.dispatch`.
"""

import argparse
import heapq
import tempfile

import numpy as np

from narrows import Player, connect
from narrows.engine.simulation.analyst import SimulatedAnalyst
from narrows.engine.simulation.scenes import SceneRecipe
from narrows.runtime.processes import ServeProcess


def dispatched(client, searches, name):
    for assignment in client.next_questions(name):
        search = searches[assignment.brief.search_id]
        return search, search.ask(name)
    return None


def oldest_first(client, searches, name):
    return next(((search, asked) for search in searches.values() if (asked := search.ask(name))), None)


def play(client, order, names, images, seed):
    """Return the analysts' seconds in all, and the clock's seconds at each true find."""
    searches, truths = {}, {}
    for number in range(images):
        recipe = SceneRecipe(targets=int(number % 5 == 2), others=3, recall=0.9)
        scene, looks, truth = recipe.generate(1000 * seed + number)
        search = client.create_search(scene, [Player.analyst(name) for name in names], seed=seed)
        search.add_evidence(looks[0])
        searches[search.id], truths[search.id] = search, truth
    unfinished, idle, working, now, spent, finds = dict(searches), list(names), [], 0.0, 0.0, []
    while True:
        for name in idle[:]:
            if turn := order(client, unfinished, name):
                search, question = turn
                reply = SimulatedAnalyst(truths[search.id], name).reply(question)
                # A copy of the question makes the client leave the choice of the next one to `order`.
                heapq.heappush(working, (now + reply.seconds, name, search, question._replace(), reply))
                idle.remove(name)
        if not working:
            break
        now, name, search, question, reply = heapq.heappop(working)
        search.tell(question, reply.answer, reply.seconds)
        spent += reply.seconds
        idle.append(name)
        if not search.outcome:
            unfinished[search.id] = search
        elif unfinished.pop(search.id, None) and search.outcome == "found":
            finds += [now] * len(truths[search.id].targets[""])
    for search_id in searches:
        client.delete_search(search_id)
    return spent, finds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=50)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ServeProcess("fusion", "--store", f"sqlite:///{folder}/store") as server,
        connect(server.address) as client,
    ):
        print("analysts  order          seconds spent   found  median find  first find")
        for names in (["ana"], ["ana", "ben", "cleo"]):
            for order in (oldest_first, dispatched):
                runs = [play(client, order, names, options.images, seed) for seed in range(options.runs)]
                figures = [(spent, len(finds), np.median(finds), finds[0]) for spent, finds in runs]
                row = "{:14,.0f}{:8.1f}{:11,.0f} s{:10,.0f} s".format(*np.mean(figures, axis=0))
                print(f"{len(names):<10}{order.__name__:14}{row}", flush=True)


if __name__ == "__main__":
    main()
