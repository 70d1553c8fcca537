"""Which passages of one long value answer a query.

A handbook speaks of contracts and managers throughout, so those words tell none of its passages
apart. Each direction of meaning counts less the more the value's own passages vary along it.
"""

import numpy as np

from factkeep.service.search.model.embedder import Floats

LONG_PASSAGES = 30
"""With fewer passages, there is too little to tell what a text is about throughout."""
_SHRINKAGE = 2
_STEPS = 6
# In standard deviations: the first is worth showing, the second worth showing before all else.
_NOTABLE, _STRIKING = 3, 6


def with_distinctive_passage(
    matched: tuple[int, ...], vectors: Floats, query: Floats
) -> tuple[int, ...]:
    """If one passage matches far better than the rest, puts it first or second in `matched`."""
    scores = _likeness(vectors, query)
    best, deviation = int(scores.argmax()), scores.std()
    if scores[best] <= _NOTABLE * deviation:
        return matched
    place = 0 if scores[best] > _STRIKING * deviation else 1
    return tuple(dict.fromkeys((*matched[:place], best, *matched[place:])))


def _likeness(vectors: Floats, query: Floats) -> Floats:
    spread = vectors - vectors.mean(0)
    ridge = _SHRINKAGE * np.einsum("ij,ij", spread, spread) / len(query) + 1e-3
    # A few conjugate gradient steps cost far less than inverting the covariance.
    scores = np.zeros(len(vectors), np.float32)
    left = direction = query
    for _ in range(_STEPS):
        if (size := left @ left) < 1e-9:
            break
        along = np.einsum("ij,j->i", spread, direction)
        image = np.einsum("i,ij->j", along, spread) + ridge * direction
        step = size / (direction @ image)
        scores += step * along
        left = left - step * image
        direction = left + (left @ left) / size * direction
    return scores
