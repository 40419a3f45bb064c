"""`bytes_sent` against counts made by hand, and the buffers that really travel."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mfsim
from mfsim.exchange.links import Quantizer
from mfsim.exchange.packing import some_rows
from mfsim.lanes import aligned_rows
from mfsim.network import Outputs
from tests.support import random_network

BITS = [None, 16, 8, 4, 2, 1]


def bytes_an_exchange(problem, modules, bits):
    exchange, run = {"bits": bits}, {"trials": 8, "t_max": 0.01, "dt": 0.01}
    return mfsim.run(problem=problem, modules={"count": modules}, exchange=exchange, run=run).bytes_sent / 8


@pytest.mark.parametrize("bits", BITS)
def test_each_boundary_output_goes_once_to_each_module_that_hears_it(bits):
    problem, module = random_network(60, 0.05), np.arange(60) // 15
    heard = {(module[i], j) for i, j in zip(*problem["weights"].nonzero(), strict=True) if module[i] != module[j]}
    assert bytes_an_exchange(problem, 4, bits) == len(heard) * (bits or 32) / 8


@pytest.mark.parametrize(("bits", "sum_bytes"), list(zip(BITS, [4, 4, 2, 2, 1, 1], strict=True)))
def test_a_board_sends_its_packed_outputs_or_their_sums_whichever_is_smaller(bits, sum_bytes):
    row, column = np.divmod(np.arange(32 * 32), 32)
    lines = [labels == label for labels in (row, column, row + column, row - column) for label in set(labels)]
    shared = sum(len(set(row[line] // 4)) > 1 for line in lines)
    as_sums, as_outputs = 2 * 7 * shared * sum_bytes, 7 * 32 * 32 * (bits or 32) / 8
    assert bytes_an_exchange({"kind": "queens", "n": 32}, 8, bits) == min(as_sums, as_outputs)


def test_a_run_counts_the_exchanges_of_every_trial():
    problem = {"kind": "queens", "n": 6}
    run = {"trials": 40, "t_max": 12, "stop": "never"}
    result = mfsim.run(problem=problem, modules={"count": 2}, exchange={"t_com": 0.5}, run=run)
    assert (result.exchanges, result.bytes_sent) == (24, 40 * 24 * bytes_an_exchange(problem, 2, None))


def test_each_module_has_its_bytes_near_and_far():
    problem, module = random_network(60, 0.05), np.arange(60) // 15
    run = mfsim.run(
        problem=problem,
        modules={"count": 4, "per_rack": 2},
        exchange={"t_com": 0.1, "loss": 0.5, "far": {"t_com": 0.4, "phases": "even", "bits": 3}},
        run={"trials": 3, "t_max": 1, "dt": 0.01, "stop": "never"},
    )
    sent, received = np.zeros((2, 4, 2))
    for listener, j in {(module[i], j) for i, j in zip(*problem["weights"].nonzero(), strict=True)}:
        far = int(listener // 2 != module[j] // 2)
        size = len(range(10 * module[j], 100, 40)) * 3 / 8 if far else 10 * 4 * (listener != module[j])
        sent[module[j], far] += 3 * size
        received[listener, far] += 3 * size
    np.testing.assert_array_equal([run.network.bytes_sent, run.network.bytes_received], [sent, received])
    assert (run.bytes_sent, run.bytes_sent_far) == (round(sent.sum()), round(sent[:, 1].sum()))


def test_out_of_phase_each_part_of_a_sum_goes_to_the_other_modules_of_its_line():
    row, column = np.divmod(np.arange(8 * 8), 8)
    lines = [labels == label for labels in (row, column, row + column, row - column) for label in set(labels)]
    modules = np.array([len(set(row[line] // 2)) for line in lines])
    settings = {"problem": {"kind": "queens", "n": 8}, "modules": {"count": 4}, "run": {"trials": 2, "t_max": 1}}
    run = mfsim.run(settings, exchange={"t_com": 1, "phases": "even"})
    assert run.bytes_sent == 2 * 4 * (modules * (modules - 1)).sum()


@given(st.sampled_from([1, 2, 4, 8]), st.integers(1, 40), st.integers(0, 100))
def test_a_message_takes_only_its_bits_and_loses_no_level(bits, count, seed):
    rng, levels = np.random.default_rng(seed), Quantizer.of(Outputs.SPIN, bits)
    ghosts, rows = aligned_rows((2, 40, 16), np.float32), rng.permutation(40)[:count].astype(np.uint32)
    ghosts[:] = sent = rng.choice(np.linspace(-1, 1, 2**bits), ghosts.shape)
    outgoing, incoming = (some_rows(ghosts, rows, levels, sending=sending) for sending in (True, False))
    buffer = aligned_rows((2, 1, outgoing.rows, outgoing.width), outgoing.dtype)
    outgoing.mover(buffer)(0, 2, 0)
    ghosts[:, rows] = 7
    incoming.mover(buffer)(0, 2, 0)
    assert buffer.nbytes == 2 * 16 * -(-count * bits // 8)
    np.testing.assert_allclose(ghosts, sent, atol=1e-6)
