"""The independent side of the checks, against values known by hand."""

import math

import numpy as np
import pytest

from callfront.paper.statements.formulas import h2, kl
from callfront.paper.statements.instances import unique_answers
from callfront.paper.statements.plain_bank import PlainBank
from callfront.paper.statements.programs import dual_bound, gibbs_channel, polytope_price
from callfront.paper.statements.protocols import TreeBuilder
from callfront.paper.statements.recursions import Bellman, fewest_calls
from callfront.paper.statements.transcripts import transcripts_of


@pytest.mark.parametrize("multiplier", [0.15, 2, 6])
def test_both_programs_give_the_list_fano_value(multiplier):
    flat = unique_answers([1] * 6, 1)
    channel = gibbs_channel(flat, multiplier)
    assert channel.success == pytest.approx(1 / (1 + 2 * math.exp(-multiplier)))
    values = channel.bits, channel.lower, dual_bound(flat, channel.success)
    assert values == pytest.approx([kl(channel.success, 1 / 3)] * 3, abs=1e-8)


def test_a_world_of_tiny_prior_does_not_stall_the_zero_error_program():
    skewed = unique_answers([8842, 1091, 4913, 28534, 66, 224, 25634, 23734, 6961], 2)
    assert polytope_price(skewed) == pytest.approx(-skewed.prior @ np.log2(3 * skewed.prior), abs=2e-7)


def test_transcripts_by_hand():
    tree = TreeBuilder()
    policy = tree.policy(tree.ask([0, 0, 1], [tree.listing([0, 1]), tree.output(2)]))
    summed = transcripts_of(unique_answers([2, 1, 1], 1), policy)
    assert summed.information == pytest.approx(h2(0.25))
    assert (summed.expected_calls, summed.success(), summed.success(0)) == (1, 1, 0.25)
    assert (summed.worst_case, summed.source_first, summed.deterministic) == ((1, 1, 2), True, True)
    assert summed.success(1, np.array([0, 0, 1])) == 0.25  # The simulated source says yes at random.


def test_the_recursions_tell_the_orders_apart():
    skewed = unique_answers([8, 1, 1], 1)
    assert [fewest_calls(skewed, interleaved=either) for either in (True, False)] == pytest.approx([0.2, 1])
    masks = [np.eye(2)[replies] for replies in ([0, 0, 1, 1], [0, 1, 0, 0], [0, 0, 0, 1])]
    best = Bellman(unique_answers([1] * 4, 0), masks).best
    assert [best(1, 0), best(2, 0), best(0, 2), best(2, 2, total=1)] == [0.5, 1, 0.75, 0.5]


def test_two_target_bits_behind_one_mask():
    bank = PlainBank((0b001, 0b010), (0b101, 0b110, 0b100), 3)
    assert (bank.profile, sorted(bank.states)) == ((0, 0, 1, 2), [(0, 0), (1, 2)])
    assert [bank.nuisance_calls(dimensions) for dimensions in range(4)] == [0, 1, 1, math.inf]
