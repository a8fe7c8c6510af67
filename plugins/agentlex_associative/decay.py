"""M ← C·M without a pass over M: a strength is its cell times one `unit`, which shrinks."""

from agentlex.kernels import Floats, Table, get_evidence, inlined

_MIN_UNIT = 1e-60
# Strengths stay above zero, so that they can be familiar again. The largest of a row has a higher
# bound than the others, so that a word that is not heard keeps the ranking of its features.
_MIN_ROW_MAXIMUM, _MIN_STRENGTH = 1e-200, 1e-240


@inlined
def apply_decay(table: Table, unit: Floats, decay: float) -> bool:
    """Multiply every strength by `decay`. Return whether the cells had to be rescaled."""
    unit[0] *= decay
    if unit[0] >= _MIN_UNIT:
        return False
    for word in range(len(table.starts)):
        row, maximum = get_evidence(table, word), _MIN_STRENGTH
        for k in range(len(row)):
            maximum = max(maximum, row[k])
        factor = max(unit[0], _MIN_ROW_MAXIMUM / maximum)
        for k in range(len(row)):
            row[k] = max(row[k] * factor, _MIN_STRENGTH) if row[k] > 0 else 0.0
    unit[0] = 1.0
    return True
