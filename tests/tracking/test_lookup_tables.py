import numpy as np
import pytest

from edgetrack.tracking.methods import boosted, curves, fields, gramil, lookup
from edgetrack.tracking.methods.verifier import WEIGHTS

BUILDERS = {
    f"{module.__name__}.{name}": (module, builder.__wrapped__)
    for module in (boosted, curves, fields, gramil)
    for name, builder in vars(module).items()
    if name.endswith("_table") and builder.__module__ == module.__name__
}


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("error", [-1e-9, 1e-9])
def test_a_maths_librarys_last_bit_changes_no_entry(name, error, monkeypatch):
    module, build = BUILDERS[name]
    exact, rounded = build(), lookup.rounded
    for owner in (lookup, module):
        monkeypatch.setattr(owner, "rounded", lambda values: rounded(values + error), raising=False)
    assert np.array_equal(build(), exact)


def test_the_verifiers_weights_stay_under_100_kb():
    assert WEIGHTS.stat().st_size < 100_000


def test_a_table_keeps_its_values_and_starts_on_a_cache_line():
    for rows in range(1, 9):
        values = np.arange(3 * rows).reshape(rows, 3)
        table = lookup.frozen(values, np.int16)
        assert table.ctypes.data % 64 == 0
        assert np.array_equal(table, values)
