"""Policies: what chooses the questions."""

from narrows.engine.policies.base import POLICIES, Policy
from narrows.engine.policies.bisection import Bisection, Joint
from narrows.engine.policies.burnashev_zigangirov import BurnashevZigangirov
from narrows.engine.policies.context_insensitive import ContextInsensitive
from narrows.engine.policies.estimating import Estimating
from narrows.engine.policies.expected_utility import ExpectedUtility
from narrows.engine.policies.familiarity import Familiarity
from narrows.engine.policies.information import Information, Thrifty
from narrows.engine.policies.majority import Majority
from narrows.engine.policies.random_questions import RandomQuestions
from narrows.engine.policies.random_subset import RandomSubset
from narrows.engine.policies.review_by_rank import ReviewByRank
from narrows.engine.policies.sheets_and_sweep import SheetsAndSweep
from narrows.engine.policies.squared_error import SquaredError
from narrows.engine.protocols import Ranking, Turn

__all__ = [
    "POLICIES",
    "Bisection",
    "BurnashevZigangirov",
    "ContextInsensitive",
    "Estimating",
    "ExpectedUtility",
    "Familiarity",
    "Information",
    "Joint",
    "Majority",
    "Policy",
    "RandomQuestions",
    "RandomSubset",
    "Ranking",
    "ReviewByRank",
    "SheetsAndSweep",
    "SquaredError",
    "Thrifty",
    "Turn",
]
