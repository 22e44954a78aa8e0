"""From settings to a checked experiment."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from narrows.engine.errors import InvalidInput
from narrows.experiments import keys
from narrows.experiments.experiment import Experiment, Plan
from narrows.experiments.human_gain import HumanGain
from narrows.experiments.inputs import Inputs
from narrows.experiments.joint_columns import JointColumns
from narrows.experiments.joint_designs import JointDesigns
from narrows.experiments.surveys import Surveys
from narrows.experiments.sweep import Sweep


def _joint(settings: keys.Table, inputs: Inputs) -> Experiment:
    return (JointColumns if "catalog" in settings else JointDesigns)(settings, inputs)


def _simulate(settings: keys.Table, inputs: Inputs) -> Experiment:
    return (Surveys if "survey" in settings else Sweep)(settings, inputs)


KINDS: dict[str, Callable[[keys.Table, Inputs], Experiment]] = {
    "hgr": HumanGain,
    "joint": _joint,
    "simulate": _simulate,
}


def plan(kind: str, settings: Mapping[str, Any], inputs: Inputs) -> Plan:
    try:
        experiment = KINDS[keys.choice("kind", kind, KINDS)](inputs.plain(settings), inputs)
    except RecursionError:
        raise InvalidInput("settings: they are nested too deeply; flatten them") from None
    try:
        json.dumps(experiment.settings, allow_nan=False)
    except ValueError:
        raise InvalidInput("settings: they hold nan or inf; give finite numbers") from None
    return Plan(experiment, inputs)
