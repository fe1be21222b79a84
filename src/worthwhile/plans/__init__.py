"""The best plan for a small problem, one-off values of information, and teaching."""

from worthwhile.plans.exact.queries import Generative, Passive, Pool, Stream
from worthwhile.plans.exact.uses import Adopting, Earning, Inductive, Locked, Online, Queryable
from worthwhile.plans.models import GaussianModel, SampleSize, SimulatedModel
from worthwhile.plans.question import Valuation, value
from worthwhile.plans.sequential import Plan, plan
from worthwhile.plans.teaching import teach, teach_table

__all__ = [
    "Adopting",
    "Earning",
    "GaussianModel",
    "Generative",
    "Inductive",
    "Locked",
    "Online",
    "Passive",
    "Plan",
    "Pool",
    "Queryable",
    "SampleSize",
    "SimulatedModel",
    "Stream",
    "Valuation",
    "plan",
    "teach",
    "teach_table",
    "value",
]
