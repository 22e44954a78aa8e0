"""Targets that have a size: the belief and the questions for one of them in a scene, and for a survey.

Read `perception.py` (how people err) and `sites.py` (where targets may be) first. `belief.py` turns
observations into likelihoods on those sites. `single/` adds the constraint of at most one target, and
`survey/` learns how many there are. docs/models.md gives the equations.
"""
