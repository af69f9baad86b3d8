import pytest

from hubbub.errors import ConfigurationError, HubbubError
from hubbub.settings import KafkaSettings, Settings
from hubbub.storage.database import open_database


def load_settings(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"HUBBUB_{name}", value)
    return Settings()


def test_blank_variables_are_unset(monkeypatch):
    expected = Settings()
    assert load_settings(monkeypatch, HOME=" ", DATABASE_URL="", KAFKA="") == expected


def test_kafka_variables_are_parsed(monkeypatch):
    kafka = load_settings(
        monkeypatch,
        KAFKA=" 127.0.0.1:9 ",
        KAFKA_CA_FILE="ca.pem",
        KAFKA_PARTITIONS="",
        KAFKA_SASL_MECHANISM="plain",
        KAFKA_PASSWORD=" secret ",
    ).kafka
    assert (kafka.servers, kafka.tls, kafka.partitions) == ("127.0.0.1:9", True, 12)
    assert (kafka.sasl_mechanism, kafka.password) == ("PLAIN", " secret ")
    assert "secret" not in repr(kafka)


@pytest.mark.parametrize(
    ("name", "value"), [("KAFKA_PARTITIONS", "0"), ("KAFKA_PARTITIONS", "ten"), ("KAFKA_TLS", "2")]
)
def test_invalid_value_names_its_variable(monkeypatch, name, value):
    with pytest.raises(ConfigurationError, match=f"^HUBBUB_{name} is invalid"):
        load_settings(monkeypatch, KAFKA="127.0.0.1:9", **{name: value})


def test_remote_broker_needs_a_shared_database(home):
    # Opening the database never contacts the broker.
    kafka = KafkaSettings(servers="127.0.0.1:9092,broker.invalid:9092")
    with (
        pytest.raises(HubbubError, match="HUBBUB_DATABASE_URL"),
        open_database(Settings(home=home, kafka=kafka)),
    ):
        pass
    assert KafkaSettings(servers="localhost:9092, [::1]:9092").is_local
