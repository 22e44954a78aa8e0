"""Targets that have a size: the belief and the questions for one of them in a scene, and for a survey.

docs/models.md gives the equations. These words are used throughout:

- A *candidate* is a box that may be a target. It comes from a detector, or from a mark where there was none.
- A *cell* is a square of ground, which may hide targets that nobody has seen.
- A *site* is a candidate or a cell.
- A *crop* is a tile cut around a candidate, and a *sweep* is a look at tiles of ground.
- A *review* is all that has been seen so far: the sites, and each person's looks and marks at them.
- A *regime* is one setting of the unknown rates at which people err. The belief sums over the regimes.

Read `perception.py` (how people err), `sites.py` and `marking.py` (an answer's likelihood) first. `review.py`
puts those together. `single/` adds the constraint of at most one target. `survey/` instead divides the sites
into *strata*, which are sets of similar sites as in stratified sampling, and learns the rate in each.
"""
