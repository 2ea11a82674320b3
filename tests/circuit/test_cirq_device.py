import cirq
import pytest

import qhw
from qhw.core.errors import LimitError


def test_a_huge_all_to_all_device_validates_without_listing_its_pairs():
    chip = qhw.what_if_device("all-to-all", 1001)
    device = chip.to_cirq()
    device.validate_operation(cirq.Z(cirq.LineQubit(1000)))
    with pytest.raises(LimitError, match="every pair"):
        _ = device.metadata
    assert "live_pairs" not in vars(chip)
