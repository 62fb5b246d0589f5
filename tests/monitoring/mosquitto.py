"""A real mosquitto on loopback that takes only TLS and a password, and a client that listens to it."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.serving import free_port

USER, PASSWORD, PREFIX = "edge", "sesame 7", "plant/line-1"
PATIENCE_S = 120


def eventually(ask):
    """The first true answer."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (answer := ask()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.005)
    return answer


def make_certificate(folder, name):
    """Self-signed, so it is its own authority."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"]
    subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
    return folder / f"{name}.crt"


class Mosquitto:
    """It keeps sessions and retained messages over its own restarts."""

    def __init__(self, folder, *settings):
        self.folder, self.port = folder, free_port()
        self.certificate = make_certificate(folder, "broker")
        subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", USER, PASSWORD], check=True)
        (folder / "password").write_text(PASSWORD + "\n")
        lines = [
            f"user {getpass.getuser()}",
            "persistence true",
            f"persistence_location {folder}/",
            f"password_file {folder}/passwords",
            "set_tcp_nodelay true",
            f"listener {self.port} 127.0.0.1",
            f"certfile {self.certificate}",
            f"keyfile {folder}/broker.key",
            *settings,
        ]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def options(self):
        """For `qdvmd serve`."""
        return [
            *("--mqtt", f"mqtts://127.0.0.1:{self.port}", "--mqtt-prefix", PREFIX),
            *("--mqtt-username", USER, "--mqtt-password-file", self.folder / "password"),
            *("--mqtt-ca-file", self.certificate),
        ]

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "mosquitto is missing"
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen([program, "-c", self.folder / "mosquitto.conf"], stderr=log)
        eventually(self._is_listening)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    @contextmanager
    def listener(self, name="listener", topics=("status", "errors", "assets/+/alarms", "assets/+/state")):
        """Its session outlives a restart of the broker, as an alarm system's should."""
        client = Client(CallbackAPIVersion.VERSION2, name, protocol=MQTTProtocolVersion.MQTTv5)
        client.username_pw_set(USER, PASSWORD)
        client.tls_set(self.certificate)
        listener, subscribed, session = Listener(client), [], Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval = 3600
        client.on_message = lambda _, __, message: listener.messages.append(message)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.port, clean_start=False, properties=session)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.subscribe([(f"{PREFIX}/{topic}", 1) for topic in topics])
        client.loop_start()
        try:
            eventually(lambda: subscribed)
            yield listener
        finally:
            client.disconnect()
            client.loop_stop()

    def _is_listening(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


class Listener:
    def __init__(self, client):
        self.messages = []
        self._client = client

    def payloads(self, topic):
        return [message.payload for message in self.messages if message.topic == f"{PREFIX}/{topic}"]

    def reports(self, topic):
        return [json.loads(payload) for payload in self.payloads(topic) if payload]

    def await_status(self, status):
        eventually(lambda: self.payloads("status")[-1:] == [status.encode()])

    def publish(self, topic, payload, retain=False):
        self._client.publish(f"{PREFIX}/{topic}", payload, qos=1, retain=retain)

    def await_judged(self):
        """The service takes messages in order, so its complaint at a bad one comes after all before it."""

        def complaints():
            return sum("/no-such-asset/" in problem["detail"] for problem in self.reports("errors"))

        before = complaints()
        self.publish("assets/no-such-asset/points/p/samples", b"{}")
        eventually(lambda: complaints() > before)
