import pytest
from matplotlib.figure import Figure

import mfsim


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="session")
def queens(tmp_path_factory):
    return mfsim.run(
        problem={"kind": "queens", "n": 8},
        dynamics={"kind": "hopfield"},
        modules={"layout": "2x2"},
        exchange={"t_com": 0.1},
        run={"trials": 40, "t_max": 12},
        output={"neurons": [0, 9], "traced_trials": 3},
        out=tmp_path_factory.mktemp("report") / "queens.h5",
    )
