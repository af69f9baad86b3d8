"""A temporary Apache Kafka broker on loopback, run from Apache's Maven artifact.

python -m devtools.kafka_broker               in the foreground, on KAFKA_PORT (default 9092)
python -m devtools.kafka_broker COMMAND...    while COMMAND runs, with HUBBUB_KAFKA set
"""

import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs

VERSION = "4.0.2"
STARTUP_TIMEOUT_SECONDS = 180
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>hubbub</groupId><artifactId>broker</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId>
<version>1.7.36</version></dependency>
</dependencies></project>"""

# A short-lived broker gains nothing from the optimizing compiler or from bytecode verification.
QUICK_START_OPTIONS = (
    "-XX:TieredStopAtLevel=1",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Xms256m",
)
LOG_OPTIONS = (
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # logs the start
)

SASL_USERNAME, SASL_PASSWORD = "hubbub", "test password 1"
SASL_SESSION_SECONDS = 2
SCRAM_LOGIN_MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule required;"


def find_missing_tools():
    return [tool for tool in ("java", "mvn") if not shutil.which(tool)]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch_classpath():
    cache = platformdirs.user_cache_path("hubbub", ensure_exists=True) / f"kafka-{VERSION}"
    if not cache.exists():
        print(f"Fetching Apache Kafka {VERSION} with Maven.", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=cache.parent) as build_directory:
            Path(build_directory, "pom.xml").write_text(POM)
            goal = ["dependency:copy-dependencies", "-DoutputDirectory=jars"]
            if subprocess.call(["mvn", "--batch-mode", "--quiet", *goal], cwd=build_directory):
                sys.exit("Maven failed to fetch Apache Kafka. See its output above.")
            with suppress(OSError):  # another process created the cache first
                Path(build_directory, "jars").rename(cache)
    return f"{cache}/*"


class Broker:
    """A broker that keeps its data across `stop` and `start`.

    `properties` extend the server's. With `tls`, a second listener at `tls_address` requires TLS
    and SCRAM, and expires SASL sessions after SASL_SESSION_SECONDS.
    """

    def __init__(self, port=None, properties=None, tls=False, long_lived=False):
        self._long_lived = long_lived
        self.port = port or find_free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.tls_address = f"127.0.0.1:{find_free_port()}" if tls else None
        controller = f"127.0.0.1:{find_free_port()}"
        self._directory = Path(tempfile.mkdtemp(prefix="hubbub-kafka-"))
        self.ca_file = self._directory / "ca.pem"
        self._process = None
        config = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"CLIENT://{self.address},CONTROLLER://{controller}",
            "inter.broker.listener.name": "CLIENT",
            "listener.security.protocol.map": "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SASL_SSL",
            "log.dirs": self._directory / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 8_000_000,
            # After SIGKILL, the controller refuses the new process until the old session expires.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 5000,
        }
        if tls:
            config["listeners"] += f",TLS://{self.tls_address}"
            config |= {
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": self._create_certificates(),
                "sasl.enabled.mechanisms": "SCRAM-SHA-512",
                "listener.name.tls.scram-sha-512.sasl.jaas.config": SCRAM_LOGIN_MODULE,
                "connections.max.reauth.ms": 1000 * SASL_SESSION_SECONDS,
            }
        self._config_file = self._directory / "server.properties"
        lines = (f"{name}={value}\n" for name, value in (config | (properties or {})).items())
        self._config_file.write_text("".join(lines))

    def __enter__(self):
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        arguments = ["format", f"--cluster-id={cluster_id}", f"--config={self._config_file}"]
        if self.tls_address:
            arguments += [
                "--add-scram",
                f"SCRAM-SHA-512=[name={SASL_USERNAME},password={SASL_PASSWORD}]",
            ]
        try:
            command = self._build_java_command("kafka.tools.StorageTool", *arguments)
            subprocess.run(command, check=True, capture_output=True)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        shutil.rmtree(self._directory)

    def start(self):
        log_file = self._directory / "server.log"
        with log_file.open("w") as output:
            command = self._build_java_command("kafka.Kafka", self._config_file)
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        while "Kafka Server started" not in (log := log_file.read_text()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start on {self.address}:\n{log[-3000:]}")
            time.sleep(0.1)

    def stop(self, signal_number=signal.SIGTERM):
        if self._process:
            self._process.send_signal(signal_number)
            self._process.wait()

    @property
    def pid(self):
        return self._process.pid

    def _build_java_command(self, *arguments):
        options = [*LOG_OPTIONS, *(() if self._long_lived else QUICK_START_OPTIONS)]
        classpath = fetch_classpath()
        return ["java", "-Xmx512m", "-XX:+UseSerialGC", *options, "-cp", classpath, *arguments]

    def _create_certificates(self):
        """Create a CA without a key usage extension, as private CAs often are, and a server key.

        Returns the path of the server's key store.
        """
        (self._directory / "openssl.cnf").write_text(
            "[req]\ndistinguished_name = req\n"
            "[authority]\nbasicConstraints = CA:TRUE\n[server]\nsubjectAltName = IP:127.0.0.1\n"
        )
        common = "-config openssl.cnf -newkey rsa:2048 -nodes -sha256"
        for command in (
            f"req -x509 {common} -extensions authority -subj /CN=ca -keyout ca.key -out ca.pem",
            f"req {common} -subj /CN=broker -keyout server.key -out server.csr",
            "x509 -req -sha256 -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 "
            "-extfile openssl.cnf -extensions server -out server.pem",
        ):
            subprocess.run(
                ["openssl", *command.split()], cwd=self._directory, check=True, capture_output=True
            )
        key_store = self._directory / "keystore.pem"
        parts = [(self._directory / name).read_text() for name in ("server.key", "server.pem")]
        key_store.write_text("".join(parts))
        return key_store


def main(command):
    if missing := find_missing_tools():
        sys.exit(f"Apache Kafka needs Java and Maven. Not found: {', '.join(missing)}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    port = os.environ.get("KAFKA_PORT") or (find_free_port() if command else 9092)
    with suppress(KeyboardInterrupt), Broker(int(port)) as broker:
        if command:
            signal.signal(signal.SIGINT, lambda *_: None)  # the command receives it too, and exits
            sys.exit(subprocess.call(command, env=os.environ | {"HUBBUB_KAFKA": broker.address}))
        print(f"Kafka is up. Ctrl-C stops it.\nexport HUBBUB_KAFKA={broker.address}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main(sys.argv[1:])
