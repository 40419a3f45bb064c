import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfsim import InputError
from mfsim.exchange.decomposition import Decomposition
from mfsim.exchange.layout import assign_modules
from mfsim.network import Network, Outputs

BOARD = Network((), np.zeros(16), Outputs.UNIT, board=(4, 4))


@pytest.mark.parametrize(
    ("layout", "count", "picture"),
    [
        ("blocks", 3, "0000 0011 1112 2222"),
        ("rows", 2, "0000 0000 1111 1111"),
        ("columns", 3, "0012 0012 0012 0012"),
        ("4x1", None, "0123 0123 0123 0123"),
        ("2x3", None, "0011 0011 2233 4455"),
    ],
)
def test_layouts(layout, count, picture):
    assert "".join(map(str, assign_modules(BOARD, layout, count, 1))) == picture.replace(" ", "")


@pytest.mark.parametrize(
    ("layout", "count", "cause"),
    [
        ("blocks", 17, "more modules"),
        ("5x1", None, "cannot cut 4 columns"),
        ("2x2", 3, "has 4 modules"),
        ("colums", None, "Did you mean 'columns'"),
        (np.arange(16) % 2 + 1, None, "0, 1, 2"),
        (np.zeros(15), None, "16 neurons"),
    ],
)
def test_impossible_layouts_are_refused(layout, count, cause):
    with pytest.raises(InputError, match=cause):
        assign_modules(BOARD, layout, count, 1)


@given(st.integers(1, 40), st.integers(1, 40))
def test_every_module_is_dealt_to_exactly_one_member(modules, ranks):
    deal = Decomposition(modules, min(ranks, modules))
    holders = [member for member in range(deal.team_size) for _ in deal.modules_of(member)]
    assert deal.member_of(np.arange(modules)).tolist() == holders
    assert np.ptp(np.bincount(holders, minlength=deal.team_size)) <= 1


def test_other_rank_counts_are_refused_with_those_that_work():
    with pytest.raises(InputError, match="1 to 4 ranks or a multiple of 4, such as 4 or 8"):
        Decomposition(4, 6)
