"""How soon a warm service is ready with every shipped model, and how much memory it holds. For Linux."""

import re
import statistics
import sys
import time
from pathlib import Path

import httpx

from scripts import verdicts
from tests.serving import Running, running_service

MAX_READY_S = 3.0
MAX_RESIDENT_MB = 300.0
STARTS = 5


def cpu_time_s(service: Running) -> float:
    metrics = httpx.get(f"{service.url}/metrics", trust_env=False).text
    return float(re.findall(r"^process_cpu_seconds_total (.+)", metrics, re.MULTILINE)[0])


def peak_resident_mb(service: Running) -> float:
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) * 1024 / 1e6


def start_once() -> tuple[float, float, float, float]:
    started_s = time.monotonic()
    with running_service(env={"PYTHONDONTWRITEBYTECODE": ""}) as service:  # or no start would be warm
        ready_s = time.monotonic() - started_s
        cpu_s, idle_mb = cpu_time_s(service), peak_resident_mb(service)
        verdicts.ask(service.url)
        return ready_s, cpu_s, idle_mb, peak_resident_mb(service)


def main() -> None:
    start_once()  # it may compile
    ready_s, cpu_s, idle_mb, used_mb = zip(*(start_once() for _ in range(STARTS)), strict=True)
    median_s = statistics.median(ready_s)
    print(f"Ready, median of {STARTS}: {median_s:.2f} s, using {statistics.median(cpu_s):.2f} s of CPU")
    print(f"Peak resident: {max(idle_mb):.0f} MB when ready, {max(used_mb):.0f} MB after the requests")
    if median_s > MAX_READY_S or max(used_mb) > MAX_RESIDENT_MB:
        sys.exit(f"FAILED: the limits are {MAX_READY_S:g} s and {MAX_RESIDENT_MB:g} MB")


if __name__ == "__main__":
    main()
