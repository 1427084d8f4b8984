"""What a worked example says that its model's posterior is."""

from collections.abc import Mapping
from dataclasses import dataclass

from bayescheck.models.distributions.base import Numbers
from bayescheck.models.libraries import Frozen


@dataclass(frozen=True)
class ClosedForm:
    """By variable, in the model's order. The variables are independent."""

    posterior: Mapping[str, Frozen]
    map: Mapping[str, Numbers]
