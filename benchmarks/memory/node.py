"""A fresh node under a cap, and what its processes take while requests run."""

import os
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import psutil

from benchmarks.capped import CappedService
from benchmarks.ingest import MB
from tests.samples import customers


def memory(service):
    """PSS in MB, but a library's pages count in full even if another program shares them."""
    total, files = 0, Counter()
    for process in service.family():
        with suppress(psutil.Error):
            for area in process.memory_maps():
                total += area.pss
                if area.path.startswith("/") and not area.anonymous:
                    files[area.path] = max(files[area.path], area.rss)
                    total -= area.pss
    return (total + files.total()) / MB


def pss(service):
    total = 0
    for process in service.family():
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / MB


@contextmanager
def node():
    with (
        TemporaryDirectory() as folder,
        CappedService(f"sqlite:///{folder}/spanfit.db") as service,
    ):
        service.upload("m", customers(1000))
        service.train("m", target="left")
        service.predict("m", customers(1))
        yield service


def send(service, method, path, file):
    """The status and seconds of one request, and the MB of its answer."""
    command = ["curl", "-s", "--noproxy", "*", "-o", os.devnull, "-X", method, "-T", file]
    report = "%{http_code} %{time_total} %{size_download}"
    done = subprocess.run([*command, "-w", report, service.url + path], capture_output=True)
    status, seconds, size = done.stdout.split()
    return int(status), float(seconds), int(size) / MB


def watched(service, file, *requests, idle=None):
    """A row for these requests, which are sent at once. The memory is sampled every 0.1 s."""
    samples, done, before = [pss(service)], threading.Event(), service.web_cpu_seconds()

    def watch():
        while not done.wait(0.1):
            samples.append(pss(service))

    with ThreadPoolExecutor(len(requests) + 1) as pool:
        pool.submit(watch)
        try:
            answers = list(pool.map(lambda request: send(service, *request, file), requests))
        finally:
            done.set()
    assert "died" not in service.log, service.cap()
    return {
        "Body": f"{file.stat().st_size / MB:,.1f} MB",
        "Status": ", ".join(str(status) for status, _, _ in answers),
        "Time": f"{max(seconds for _, seconds, _ in answers):.2f} s",
        "CPU": f"{service.web_cpu_seconds() - before:.1f} s",
        "Over idle": f"{max(samples) - (idle or samples[0]):,.0f} MB",
        "Peak": f"{max(samples):,.0f} MB",
        **service.cap(),
    }
