from dataclasses import replace

import pytest

from mfsim import InputError
from mfsim.results.costs import Wire, Workload, preset

WIRE = Wire.given(latency=1e-5, bandwidth=1e8)
QUIET = dict.fromkeys(["checking", "checks", "check_messages", "check_bytes", "energies", "traced"], 0)
WORK = Workload(
    team=2, batches=3, compute=1e-4, interval=10, chunks=[1], sequential=False, overlapped=False,
    messages=1, message_bytes=50_000, sum_bytes=0, check_sums=[], **QUIET,
)  # fmt: skip


def test_a_step_is_its_computation_and_its_share_of_an_exchange():
    exchange = 1e-5 + 50_000 / 1e8 + 2e-6 + 50_000 / 1e10  # the wire, and then Python and packing
    assert WORK.on(WIRE) == pytest.approx((3 * (1e-4 + exchange / 10), exchange / (1e-3 + exchange)))


def test_a_message_past_the_measured_sizes_takes_its_bytes_over_the_bandwidth():
    assert WIRE.swap(1, 1e9) == pytest.approx(10, rel=0.01)
    assert (WIRE.latency, WIRE.bandwidth) == pytest.approx((1e-5, 1e8))


def test_a_disturbed_measurement_still_gives_a_bandwidth_above_zero():
    assert replace(WIRE, sizes=(64, 10**6), swapping=(2e-4, 1e-4)).bandwidth == pytest.approx(1e10)


def test_small_sums_take_a_latency_for_each_doubling_and_large_ones_twice_their_bytes():
    assert WIRE.add_up(1024, 4) == pytest.approx(10 * 1e-5, rel=0.01)
    assert WIRE.add_up(1024, 1e8) == pytest.approx(2, rel=0.02)
    assert WIRE.add_up(1024, 0) == 0


@pytest.mark.parametrize("overlap", [{"overlapped": True}, {"chunks": [2, 1]}])
def test_overlap_hides_only_what_the_processor_need_not_attend_to(overlap):
    work, attended = replace(WORK, **overlap), replace(WIRE, unattended=0)
    assert 3e-4 < work.on(WIRE).step_seconds < 3.5e-4 < WORK.on(WIRE).step_seconds
    assert work.on(attended) == WORK.on(attended)


def test_sequential_order_gains_from_its_ranks_only_in_chunks():
    work = replace(WORK, team=4, sequential=True, messages=0, message_bytes=0)
    assert work.on(WIRE).step_seconds == pytest.approx(4 * replace(work, chunks=[4]).on(WIRE).step_seconds)


def test_ranks_of_one_host_read_small_sums_at_once_and_add_large_ones_up_a_tree():
    window = Wire.given(latency=1e-7, bandwidth=1e10, window=True)
    assert window.add_up(8, 1000) == pytest.approx(window.swap(7, 7000))
    assert window.add_up(64, 1e6) == pytest.approx((3 * 4 + 1) * 1e-4, rel=0.01)


def test_networks_are_named_loosely_and_checked():
    assert preset("Shared-Memory").name == "shared memory"
    with pytest.raises(InputError, match="Did you mean 'infiniband'"):
        preset("infinyband")
    with pytest.raises(InputError, match="more than 0"):
        Wire.given(1e-5, 0)
