"""Load from wrk, which costs both servers the same few microseconds a request."""

import json
import subprocess
import tempfile
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
local before, after = wrk.body:match("^(.*)<serial>(.*)")
if before then
  local serial = os.time() * 1e5
  function request()
    serial = serial + 1
    return wrk.format(nil, nil, nil, string.format("%s%.0f%s", before, serial, after))
  end
end
function done(summary, latency)
  local e = summary.errors
  io.write(string.format("\\n[%f, %f, %d, %d]", summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status + e.timeout,
    summary.requests))
end
"""


@dataclass(frozen=True)
class Call:
    url: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def send(self) -> bytes:
        request = urllib.request.Request(self.url, self.body, self.headers)
        with urllib.request.urlopen(request, timeout=120) as response:
            return response.read()


@dataclass(frozen=True)
class Load:
    per_second: float
    p99_ms: float
    errors: int
    requests: int


def load(call: Call, connections: int, seconds: int) -> Load:
    """`<serial>` in the body becomes another number in each request."""
    headers = [part for item in call.headers.items() for part in ("-H", ": ".join(item))]
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", "post.lua", *headers]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "post.lua").write_text(_SCRIPT)
        Path(folder, "body").write_bytes(call.body)
        run = subprocess.run(
            [*command, call.url], cwd=folder, check=True, capture_output=True, text=True
        )
    return Load(*json.loads(run.stdout.splitlines()[-1]))
