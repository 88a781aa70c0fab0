"""How every process comes to serve a moved alias by the time that the move returns.

A process may reuse a resolved ref for LEASE_SECONDS, counted from before it began the lookup.
Whoever changes what a ref means waits that long after committing, so no stale answer is left.
Only durations are compared, so the nodes' clocks need not agree.
"""

import time

LEASE_SECONDS = 0.005


def outlast_leases() -> None:
    time.sleep(LEASE_SECONDS)
