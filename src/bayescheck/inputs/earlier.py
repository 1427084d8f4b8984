"""A saved population, with the groups that it was learnt from as siblings for new ones."""

from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow.compute as pc

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.structured.smoothing import Earlier
from bayescheck.inputs.predictors import describe, labels_among, parents_among
from bayescheck.inputs.tables import Counted
from bayescheck.models.errors import InputError
from bayescheck.models.populations.structured.shape import Shape
from bayescheck.models.populations.structured.table import GroupData
from bayescheck.reading.labels import joined_labels
from bayescheck.reading.table import as_text


def shape_in(population: dict[str, Any]) -> Shape:
    return Shape(*(population[field.name] for field in fields(Shape)))


def earlier_of(counted: Counted, parents: Indices | None) -> Earlier | None:
    """An earlier group whose label comes again is left out, so that no row can count twice."""
    if counted.options.learnt is None:
        return None
    if not (shape := shape_in(counted.options.learnt)).has_parents:
        return Earlier(shape)
    if (old := counted.earlier) is None:
        raise InputError(
            "This result was saved without the earlier groups that its parents rest on. Smooth "
            "the rows again, with the result that learnt the population as the prior."
        )
    pair, tally = (old, counted), old.tally()
    theirs, ours = (as_text(parents_among(one.read.keys, one.options)) for one in pair)
    found = np.array(pc.index_in(theirs, value_set=ours).fill_null(-1))
    comes_again = pc.is_in(*(joined_labels(labels_among(x.read.keys, x.options)) for x in pair))
    kept = np.flatnonzero((found >= 0) & ~np.array(comes_again))
    design = shape.design(describe(old.read.keys, tally, old.options).predictors)
    siblings = GroupData.of(tally.groups.x[kept], tally.groups.size[kept], design[kept], kept[:0])
    return Earlier(shape, siblings, np.asarray(parents)[found[kept]])
