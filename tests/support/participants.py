"""A study's participant who does just what the paper's model would, from what the screen shows."""

from narrows import Player, Search, models


def ideal_move(catalog, screen, questions=3):
    stage, options = screen["stage"], screen["options"]
    if stage in ("welcome", "result"):
        return {"move": "start"}
    if stage == "ask" and len(screen["told"]) >= questions:
        return {"move": "stop"}
    search = Search(
        catalog, [Player("me", models.CohenLake())], policy="information", absent=0, confidence=None
    )
    for told in screen["told"]:
        if told["answer"] != "unknown":
            search.tell(search.question("me", told["question"]), told["answer"])
    if stage == "guess":
        return {
            "move": stage,
            "choice": max(options, key=lambda name: search.belief.probabilities[catalog.row(name)]),
        }
    order = [question.text for question, _ in search.rank("me") if question.text in options]
    return {"move": stage, "choice": order if stage == "rank" else order[0]}
