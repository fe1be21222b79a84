"""The best plan for a small problem, one-off values of information, and teaching."""

from worthwhile.plans.exact import Plan, plan
from worthwhile.plans.models import GaussianModel, SampleSize, SimulatedModel
from worthwhile.plans.question import Valuation, value
from worthwhile.plans.teaching import teach, teach_table
from worthwhile.value.exact.queries import Generative, Passive, Pool, Stream
from worthwhile.value.exact.uses import Adopting, Earning, Inductive, Locked, Online, Queryable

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
