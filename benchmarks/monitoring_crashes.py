"""`kill -9` of a real service while operators work on it, and a check of everything that it had confirmed."""

import itertools
import json
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from qdvmd.monitoring.record import FILE_NAME
from tests.monitoring.machines import LEARN_S, ONE_MODEL, Remote
from tests.monitoring.mosquitto import Listener, Mosquitto, eventually
from tests.serving import running_service

OPERATORS = 2
LONGEST_LIFE_S = 0.8
_KEPT_ASSETS = 40


@dataclass
class Crashes:
    confirmed: int = 0
    """Writes acknowledged and alarms reported."""
    torn_transactions: int = 0
    """Kills that left a journal to roll back."""
    lost: set[str] = field(default_factory=set)


class _Ledger:
    """For each asset, what the service has said of it. It is in doubt only while it is being deleted."""

    def __init__(self) -> None:
        self.result = Crashes()
        self._facts: dict[str, dict[str, object]] = {}
        self._deleted: set[str] = set()
        self._numbers = itertools.count()

    def operate(self, url: str) -> None:
        """Until the service dies."""
        with (
            httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
            suppress(httpx.TransportError),
        ):
            while True:
                self._one_life(Remote(client, f"pump-{next(self._numbers):05}"))

    def check(self, url: str, listener: Listener) -> None:
        published = [json.loads(message.payload) for message in listener.messages[:]]
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            statuses = {status["id"]: status for status in client.get("/v1/assets").json()["assets"]}
            self.result.lost |= {f"the deletion of {name}" for name in self._deleted & statuses.keys()}
            for name, facts in self._facts.items():
                found = _facts_of(Remote(client, name), statuses[name]) if name in statuses else {}
                self.result.lost |= {f"{name}: {key}" for key in facts if found.get(key) != facts[key]}
                for alarm in published:
                    if alarm["asset"] == name and alarm["revision"] > found.get("revision", 0):
                        self.result.lost.add(f"{name}: the published revision {alarm['revision']}")

    def alarm_ids(self) -> set[object]:
        return {facts["id"] for facts in self._facts.values() if "id" in facts}

    def _one_life(self, pump: Remote) -> None:
        def confirm(**facts: object) -> None:
            self._facts.setdefault(pump.id, {}).update(facts)
            self.result.confirmed += 1

        pump.declare(name=pump.id)
        confirm(name=pump.id)
        assert pump.run(LEARN_S)["state"] == "normal"
        confirm(commissioned=True)
        alarm = pump.run(2, "outer_race")["alarm"]
        confirm(id=alarm, has_signal=True)
        pump.call("POST", f"/alarms/{alarm}/acknowledge", json={"note": "heard it"})
        confirm(note="heard it")
        pump.call("PUT", f"/alarms/{alarm}/label", json={"label": "outer race"})
        confirm(label="outer race")
        pump.call("POST", f"/alarms/{alarm}/add-to-normal")
        confirm(added_to_normal=True)
        if len(self._facts) > _KEPT_ASSETS and self._facts.pop(oldest := min(self._facts), None):
            Remote(pump.client, oldest).call("DELETE")
            self._deleted.add(oldest)
            self.result.confirmed += 1


def _facts_of(pump: Remote, status: dict) -> dict:
    facts = {"name": status["name"], "commissioned": status["points"][0]["commissioning"]["ratio"] == 1}
    for alarm in pump.alarms():
        facts |= alarm | {"has_signal": pump.client.get(f"{pump.path}/alarms/{alarm['id']}/signal").is_success}
    return facts


def crash_repeatedly(folder: Path, kills: int, seed: int = 0) -> Crashes:
    ledger, chance, state = _Ledger(), random.Random(seed), folder / "state"
    journal = state / f"{FILE_NAME}-journal"
    with Mosquitto(folder) as broker, broker.listener(topics=["assets/+/alarms"]) as listener:
        options = (*ONE_MODEL, "--state", state, *broker.options)
        for _ in range(kills):
            with running_service(*options) as service, ThreadPoolExecutor(OPERATORS) as pool:
                ledger.check(service.url, listener)
                confirmed = ledger.result.confirmed
                operators = [pool.submit(ledger.operate, service.url) for _ in range(OPERATORS)]
                try:
                    eventually(lambda before=confirmed: ledger.result.confirmed > before)
                    time.sleep(chance.uniform(0, LONGEST_LIFE_S))
                finally:
                    service.process.kill()
                for operator in operators:
                    operator.result()
            ledger.result.torn_transactions += journal.stat().st_size > 0
        with running_service(*options) as service:
            ledger.check(service.url, listener)
            # Each alarm reaches the broker in the end, even one whose publication a kill cut short.
            eventually(lambda: ledger.alarm_ids() <= {json.loads(m.payload)["id"] for m in listener.messages})
    with closing(sqlite3.connect(state / FILE_NAME)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return ledger.result
