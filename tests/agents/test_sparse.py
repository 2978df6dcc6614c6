import jax
import numpy as np
import pytest

from dialrl.agents.parts.sparse import BLOCK, SparseRows

INPUTS = 2 * BLOCK + 10


@jax.jit
def products(rows, kernel, error):
    sparse = SparseRows.of(rows)
    return sparse.times(kernel), sparse.add_gradient(kernel, error)


@pytest.mark.parametrize("used", [0, 1, BLOCK, BLOCK + 1, INPUTS])
def test_skipping_empty_columns_changes_no_product(used):
    random = np.random.default_rng(used)
    rows, kernel, error = (
        random.normal(size=shape) for shape in [(4, INPUTS), (INPUTS, 3), (4, 3)]
    )
    rows[:, random.permutation(INPUTS) >= used] = 0
    rows[1], rows[2:] = -rows[0], 0  # a column that sums to zero is not empty

    product, total = products(rows, kernel, error)
    np.testing.assert_allclose(product, rows @ kernel, atol=1e-4)
    np.testing.assert_allclose(total, kernel + rows.T @ error, atol=1e-5)
