"""The figures of docs/envelope.md, on the public recordings."""

import pytest

from benchmarks.envelope import RIGS, fault_of, judge_all
from benchmarks.envelope_modes import fault_from_modes


@pytest.fixture(scope="module")
def pieces(shared_data):
    return [piece for read in RIGS.values() for piece in read(shared_data)]


@pytest.fixture(scope="module")
def races(pieces):
    return [piece for piece in pieces if piece.fault in ("outer_race", "inner_race") and not piece.start_s]


def named(pieces):
    return sum(fault_of(piece) == piece.fault for piece in pieces)


def test_race_faults_are_named_from_two_seconds(races):
    assert len(races) == 105
    assert named(races) >= 0.92 * 105


@pytest.mark.parametrize("error", [-0.03, 0.03])
def test_a_nameplate_speed_will_do(races, error):
    assert named(piece.with_speed_error(error) for piece in races) >= 0.88 * 105


def test_few_get_the_wrong_part_and_some_balls_are_named(pieces):
    outcomes = judge_all(piece for piece in pieces if piece.fault)
    assert sum(fault not in (None, piece.fault) for piece, fault in outcomes) <= 0.02 * len(outcomes)
    assert sum(fault == piece.fault == "ball" for piece, fault in outcomes) >= 36


def test_no_healthy_piece_is_accused_at_any_rate_or_speed(pieces):
    healthy = [piece for piece in pieces if piece.fault is None]
    healthy += [piece.at_rate(rate_hz) for piece in healthy for rate_hz in (3200, 4000, 6400, 12000)]
    healthy += [piece.with_speed_error(error) for piece in healthy for error in (-0.03, 0.03)]
    assert [fault_of(piece) for piece in healthy] == [None] * 195


def test_the_rival_bands_name_a_plain_fault(races):
    assert fault_from_modes(races[0], alpha=500, of_whitened=False) == races[0].fault
