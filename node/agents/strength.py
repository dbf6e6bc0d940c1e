"""How strongly a note bears on a query, on a scale that is the same for every search."""

from mnemule.node.search.bearing import COVERAGE_WEIGHT, Bearing


def strength_of(bearing: Bearing) -> float:
    """Returns the measure that search's strict bar is set on: the model's if there is one, else that of the words."""
    return bearing.coverage if bearing.cosine is None else bearing.cosine + COVERAGE_WEIGHT * bearing.coverage
