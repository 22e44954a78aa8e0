"""Response models: how a player errs."""

from narrows.engine.models.base import MODELS, Dependence, ResponseModel
from narrows.engine.models.binary import Detector, Human, Symmetric
from narrows.engine.models.learned import Learned
from narrows.engine.models.matrix import CohenLake, Matrix

__all__ = [
    "MODELS",
    "CohenLake",
    "Dependence",
    "Detector",
    "Human",
    "Learned",
    "Matrix",
    "ResponseModel",
    "Symmetric",
]
