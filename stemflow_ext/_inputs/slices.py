"""Cutting long inputs into pieces, without the cost of importing scikit-learn's `gen_batches`."""


def row_slices(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(start, start + size) for start in range(0, n_rows, size)]
