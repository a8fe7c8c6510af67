"""The compiled loop behind `Meanings.select_strongest`."""

import numpy as np

from agentlex.core.compilation import kernel
from agentlex.core.rows import Floats, Ids, Ints

_CHUNK_SIZE = np.uint64(16)


@kernel
def copy_strongest_cells(
    rows: tuple[Ints, Ints, Floats, Floats],
    features: Ids,
    evidence: Floats,
    min_weight: float,
    min_share: float,
    selected: tuple[Ints, Ids, Floats],
) -> int:
    """Write the rows' lengths, features and weights to `selected`, and return the cell count."""
    starts, lengths, scale, floor = rows
    kept_lengths, kept_features, kept_weights = selected
    count = np.uint64(0)  # Indices are unsigned, so that they need no test for a negative one.
    for row in range(len(starts)):
        start, stop = np.uint64(starts[row]), np.uint64(starts[row] + lengths[row])
        row_scale, row_floor, threshold, first = scale[row], floor[row], min_weight, count
        if min_share:
            peak = 0.0
            for cell in range(start, stop):
                peak = evidence[cell] if evidence[cell] > peak else peak
            threshold = max(threshold, (peak * row_scale + row_floor) * min_share)
        while start < stop:
            # Counting is vectorized, and most chunks of a long row have no cell to keep.
            hit_count = 1
            if start + _CHUNK_SIZE <= stop:
                hit_count = 0
                for offset in range(_CHUNK_SIZE):
                    hit_count += evidence[start + offset] * row_scale + row_floor >= threshold
            if hit_count:
                for cell in range(start, min(start + _CHUNK_SIZE, stop)):
                    weight = evidence[cell] * row_scale + row_floor
                    kept_features[count], kept_weights[count] = features[cell], weight
                    count += np.uint64((weight >= threshold) & (evidence[cell] > 0))
            start += _CHUNK_SIZE
        kept_lengths[row] = count - first
    return int(count)
