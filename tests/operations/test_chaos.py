import pytest

from tests.chaos import deployed, wreak
from tests.peers import INITDB


@pytest.mark.faults
def test_nothing_acknowledged_is_lost_whichever_part_is_killed(backend):
    """`python -m benchmarks.operations faults` is the long form."""
    if backend == "postgres" and not INITDB:
        pytest.skip("Needs Postgres's server programs.")
    with deployed(backend) as deployment:
        crowd, endings = wreak(deployment, rounds=1, seed=0)
    assert "no answer" in crowd.statuses
    assert endings["succeeded"] > 5
