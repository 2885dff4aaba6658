import numpy as np
import pytest
from samples import shared


@pytest.fixture(scope="session")
def faces():
    """The ORL faces, (person, picture, row, column)."""
    paths = [shared(f"orl/s{person}/{picture}.pgm") for person in range(1, 41) for picture in range(1, 11)]
    return np.array([np.fromfile(path, np.uint8)[-112 * 92 :] for path in paths]).reshape(40, 10, 112, 92)
