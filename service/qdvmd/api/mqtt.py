"""Monitoring over MQTT: samples in; state, alarms and a will out.

paho's thread does the talking. Its callbacks only hand over to the event loop, where all else happens.
"""

import asyncio
import logging
import sys
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

from numpy.typing import ArrayLike
from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from prometheus_client import Gauge

from qdvmd.api.assets.intake import Decoder, binary_chunk, json_chunk, take_chunk
from qdvmd.api.assets.schemas import ChunkOptions
from qdvmd.api.bodies import Body
from qdvmd.api.broker import Broker
from qdvmd.api.problems import problem_response
from qdvmd.api.service import Service
from qdvmd.errors import InputError
from qdvmd.monitoring import Asset, Monitor
from qdvmd.monitoring.reports import Alarm

MAX_QUEUED_BYTES = 64 * 2**20
STATE_REFRESH_S = 60

_MESSAGE_BYTES = 1024  # what a queued message costs beside its payload
_LONGEST_QUERY = 256
_TICK_S = 1.0
_REFUSED_RETRY_S = 10.0
_COMPLAIN_EVERY_S = 60.0
_FAREWELL_S = 2.0

logger = logging.getLogger(__name__)


class MqttLink:
    def __init__(self, broker: Broker, service: Service) -> None:
        self._broker = broker
        self._service = service
        self._client = broker.client()
        self._status_topic = f"{broker.prefix}/status"
        self._client.will_set(self._status_topic, "offline", qos=1, retain=True)
        self._is_connected = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._changed = asyncio.Event()
        self._inbox: asyncio.Queue[MQTTMessage] = asyncio.Queue()
        self._inbox_bytes = 0
        self._states: dict[str, tuple[Hashable, float]] = {}
        self._in_flight: dict[int, Alarm] = {}
        self._sent: set[tuple[str, int]] = set()
        self._confirmed: list[Alarm] = []
        self._complained_s: dict[str, float] = {}
        meaning = "1 while the broker has accepted the connection."
        gauge = Gauge("qdvmd_mqtt_connected", meaning, registry=service.metrics.registry)
        gauge.set_function(lambda: self._is_connected)

    def announce(self) -> None:
        """From any thread: an alarm has changed."""
        self._soon(self._changed.set)

    async def run(self, monitor: Monitor) -> None:
        """Until cancelled. A broker that is away delays nothing else."""
        self._loop, client = asyncio.get_running_loop(), self._client
        client.on_connect = lambda _, __, ___, reason, ____: self._soon(self._connected, reason)
        client.on_disconnect = lambda *_: self._soon(self._lost, "the connection ended")
        # paho calls this while it handles the error, and passes nothing of it.
        client.on_connect_fail = lambda *_: self._soon(self._lost, str(sys.exception()))
        client.on_subscribe = lambda _, __, ___, reasons, ____: self._soon(self._subscribed, reasons[0])
        client.on_publish = lambda _, __, number, reason, ___: self._soon(self._published, number, reason)
        client.on_message = lambda _, __, message: self._soon(self._received, message)
        client.loop_start()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._take_samples(monitor))
                tasks.create_task(self._keep_publishing(monitor))
        finally:
            self._publish_changes(monitor)
            await asyncio.to_thread(self._say_goodbye)
            self._loop = None
            self._save_deliveries(monitor, self._confirmed)

    def _soon(self, function: Callable[..., object], *arguments: Any) -> None:
        if loop := self._loop:
            loop.call_soon_threadsafe(function, *arguments)

    def _connected(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._complain("refused", f"the broker refused the connection: {reason}")
            return
        logger.info("MQTT: connected to %s, under %s", self._broker.url, self._broker.prefix)
        self._is_connected = True
        self._complained_s.clear()
        # The broker may have lost what it retained.
        self._states = dict.fromkeys(self._states, (None, 0.0))
        self._client.subscribe(f"{self._broker.prefix}/assets/+/points/+/samples/#", qos=1)
        self._client.publish(self._status_topic, "online", qos=1, retain=True)
        self._changed.set()

    def _lost(self, why: str) -> None:
        self._is_connected = False
        self._complain("lost", f"no connection to {self._broker.url}: {why}")

    def _subscribed(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._complain("subscription", f"the broker will send no samples: {reason}")

    def _published(self, number: int, reason: ReasonCode) -> None:
        alarm = self._in_flight.pop(number, None)
        if reason.is_failure:
            self._complain("publication", f"the broker refused a message: {reason}")
            if alarm and self._loop:
                self._loop.call_later(_REFUSED_RETRY_S, self._sent.discard, (alarm.id, alarm.revision))
        elif alarm:
            self._confirmed.append(alarm)
            self._changed.set()

    def _received(self, message: MQTTMessage) -> None:
        size_bytes = len(message.payload) + _MESSAGE_BYTES
        if message.retain:  # old signal, which each reconnection would bring again
            return
        if self._inbox_bytes + size_bytes > MAX_QUEUED_BYTES:
            self._refuse(message, InputError("service", "its queue is full", cause="overloaded"))
            return
        self._inbox_bytes += size_bytes
        self._inbox.put_nowait(message)

    async def _take_samples(self, monitor: Monitor) -> None:
        while True:
            message = await self._inbox.get()
            try:
                asset, _, point, _, *kind = message.topic.removeprefix(f"{self._broker.prefix}/assets/").split("/")
                decode = _decoder(kind, message.payload)
                await take_chunk(self._service.workers, monitor[asset], point, decode, len(message.payload))
            except InputError as error:
                self._refuse(message, error)
            except Exception:
                logger.exception("MQTT: a chunk could not be judged")
                self._service.metrics.count_error("internal")
            self._inbox_bytes -= len(message.payload) + _MESSAGE_BYTES
            await asyncio.sleep(0)  # a full queue would never yield

    async def _keep_publishing(self, monitor: Monitor) -> None:
        while True:
            self._changed.clear()
            self._publish_changes(monitor)
            if confirmed := self._confirmed[:]:
                await self._service.workers.run(self._save_deliveries, monitor, confirmed)
                del self._confirmed[: len(confirmed)]
                self._sent -= {(alarm.id, alarm.revision) for alarm in confirmed}
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_S):
                    await self._changed.wait()

    def _publish_changes(self, monitor: Monitor) -> None:
        if not self._is_connected:
            return
        assets = {asset.id: asset for asset in monitor}
        for asset in assets.values():
            for alarm in asset.logbook.undelivered:
                if (alarm.id, alarm.revision) not in self._sent:
                    # paho keeps it, over reconnections, until the broker answers.
                    sending = self._client.publish(self._topic(asset.id, "alarms"), alarm.model_dump_json(), qos=1)
                    self._in_flight[sending.mid] = alarm
                    self._sent.add((alarm.id, alarm.revision))
            self._publish_state(asset)
        for deleted in self._states.keys() - assets.keys():
            del self._states[deleted]
            self._client.publish(self._topic(deleted, "state"), b"", qos=1, retain=True)

    def _publish_state(self, asset: Asset) -> None:
        points = [(name, watch.activity, watch.alarm) for name, watch in asset.watches.items()]
        outline = (
            asset.logbook.unacknowledged,
            *((*point, alarm and alarm.revision) for *point, alarm in points),
        )
        published, published_s = self._states.get(asset.id, (None, 0.0))
        if outline != published or time.monotonic() - published_s >= STATE_REFRESH_S:
            self._states[asset.id] = (outline, time.monotonic())
            self._client.publish(self._topic(asset.id, "state"), asset.status().model_dump_json(), qos=1, retain=True)

    @staticmethod
    def _save_deliveries(monitor: Monitor, alarms: list[Alarm]) -> None:
        for alarm in alarms:
            with suppress(InputError):  # its asset is gone
                monitor[alarm.asset].mark_delivered(alarm)

    def _say_goodbye(self) -> None:
        """A clean disconnection cancels the will."""
        with suppress(RuntimeError):  # not connected
            self._client.publish(self._status_topic, "offline", qos=1, retain=True).wait_for_publish(_FAREWELL_S)
        self._client.on_disconnect = None
        self._client.disconnect()
        self._client.loop_stop()

    def _topic(self, asset: str, leaf: str) -> str:
        return f"{self._broker.prefix}/assets/{asset}/{leaf}"

    def _refuse(self, message: MQTTMessage, error: InputError) -> None:
        self._service.metrics.count_error(error.cause)
        error = InputError(error.field, f"{error.problem} (on {message.topic[:300]!r})", cause=error.cause)
        self._client.publish(f"{self._broker.prefix}/errors", bytes(problem_response(error, "").body))
        self._complain(error.cause, f"a chunk was dropped: {error}")

    def _complain(self, kind: str, complaint: str) -> None:
        now_s = time.monotonic()
        if now_s >= self._complained_s.get(kind, -_COMPLAIN_EVERY_S) + _COMPLAIN_EVERY_S:
            self._complained_s[kind] = now_s
            logger.warning("MQTT: %s", complaint)


def _decoder(kind: list[str], payload: Body) -> Decoder:
    """`kind` is what follows `samples` in the topic."""
    if kind == ["float32"]:
        query, newline, _ = payload[:_LONGEST_QUERY].partition(b"\n")
        if not (newline and query.isascii()):
            raise InputError("body", "expected a line such as sequence=7, and then the samples", cause="torn_body")
        decode = binary_chunk(payload[len(query) + 1 :], bytes(query.strip()))
    elif kind:
        raise InputError("topic", "expected it to end in samples or samples/float32", cause="no_such_route")
    else:
        decode = json_chunk(payload)

    def decode_in_order(axes: int) -> tuple[ArrayLike, ChunkOptions]:
        samples, options = decode(axes)
        if options.sequence is None and options.time_s is None:
            raise InputError("sequence", "expected it or time_s, since MQTT may lose or repeat a message")
        return samples, options

    return decode_in_order
