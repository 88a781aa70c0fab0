import subprocess
import sys

from spanfit.counters import SharedCounters

# In a process of its own, since this one has threads and must not fork.
FORKING = """
import os, signal, threading
from spanfit.counters import SharedCounters

counters = SharedCounters(capacity=8)

def count():
    for turn in range(2000):
        counters.add(("m", turn % 2))

for generation in range(30):  # more processes in all than there are lanes
    for _ in range(3):
        if os.fork() == 0:
            threads = [threading.Thread(target=count) for _ in range(2)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
            os.kill(os.getpid(), signal.SIGKILL)
    [os.wait() for _ in range(3)]
print(sorted(counters.totals().items()))
"""


def test_no_count_is_lost_among_threads_and_killed_processes():
    script = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True)
    assert script.stdout.strip() == "[(('m', 0), [180000.0]), (('m', 1), [180000.0])]", (
        script.stderr
    )


def test_a_full_table_drops_its_oldest_series_and_mixes_none_up():
    counters = SharedCounters(capacity=3, width=2)
    for version in (1, 2, 3, 4):
        counters.add(("m", version), amount=version, column=1)
    counters.add(("m", 3))
    assert counters.totals() == {("m", 2): [0, 2], ("m", 3): [1, 3], ("m", 4): [0, 4]}
    counters.add(("m", 1))
    assert counters.totals() == {("m", 3): [1, 3], ("m", 4): [0, 4], ("m", 1): [1, 0]}
