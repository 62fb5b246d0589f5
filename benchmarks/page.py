"""What the page weighs, how soon it draws a ten-minute recording, and how soon the demo raises its alarm.

python -m benchmarks.page    It needs Playwright, and chromium on PATH.
"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Page, sync_playwright
from scipy.io import wavfile

from qdvmd.dsp.simulate import simulate_bearing
from tests.serving import running_service

RATE_HZ = 12000
MINUTES = 10
RUNS = 3
PLOTS_WITHOUT_ENVELOPE = 4
_WEIGHTS = """() => ["navigation", "resource"]
    .flatMap((type) => performance.getEntriesByType(type))
    .filter(({ name }) => !name.includes("/v1/"))
    .map((entry) => [entry.transferSize, entry.decodedBodySize])"""
_NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def main() -> None:
    print("| Measure | Result |\n|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        running_service() as service,
        sync_playwright() as playwright,
    ):
        recording = Path(folder, "long.wav")
        minute = simulate_bearing("outer_race", duration_s=60, sample_rate_hz=RATE_HZ)
        wavfile.write(recording, RATE_HZ, np.tile(minute.astype(np.float32), MINUTES))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(service.url, wait_until="networkidle")
        sent_kb, plain_kb = np.sum(page.evaluate(_WEIGHTS), axis=0) / 1000
        print(f"| The page, all views | {sent_kb:.0f} KB as sent, {plain_kb:.0f} KB uncompressed |")
        for name, with_machine in (("", False), (", with envelope and severity", True)):
            times_s = [seconds_to_draw(page, recording, with_machine) for _ in range(RUNS)]
            result = f"{statistics.median(times_s):.1f} s (slowest {max(times_s):.1f} s)"
            print(f"| {MINUTES} minutes at 12 kHz, from upload to drawn{name} | {result} |", flush=True)
    print(f"| `qdvmd demo`, from the command to its alarm | {seconds_to_alarm():.0f} s |")


def seconds_to_draw(page: Page, recording: Path, with_machine: bool) -> float:
    page.reload()
    page.locator("[name=rpm]").fill("1770" if with_machine else "")
    page.locator("[name=bearing]").fill("6205" if with_machine else "")
    page.locator("[name=unit]").select_option("g" if with_machine else "")
    start_s = time.perf_counter()
    page.locator("input[type=file]").set_input_files(recording)
    # Checked at every frame: a locator's own waiting backs off to half a second.
    page.wait_for_function(
        "plots => document.querySelectorAll('canvas').length == plots",
        arg=PLOTS_WITHOUT_ENVELOPE + with_machine,
        timeout=120_000,
    )
    page.evaluate(_NEXT_FRAME)
    return time.perf_counter() - start_s


def seconds_to_alarm() -> float:
    start_s = time.perf_counter()
    with running_service(command="demo") as demo, httpx.Client(base_url=demo.url, trust_env=False) as client:
        while not client.get("/v1/assets").json()["assets"][0]["alarm_level"]:
            if time.perf_counter() - start_s > 120:
                raise TimeoutError("the demo raised no alarm")
            time.sleep(0.2)
        return time.perf_counter() - start_s


if __name__ == "__main__":
    main()
