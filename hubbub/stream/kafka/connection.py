"""Client options for TLS and SASL, shared by the producer, the admin client and the worker."""

import ssl
from typing import Any

from hubbub.errors import ConfigurationError
from hubbub.settings import KafkaSettings

SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


def build_client_options(kafka: KafkaSettings) -> dict[str, Any]:
    """Return the keyword arguments that every kafka-python client needs."""
    options: dict[str, Any] = {
        "bootstrap_servers": kafka.addresses,
        "client_id": "hubbub",
        "reconnect_backoff_max_ms": 2000,
        "ssl_context": create_ssl_context(kafka),
        "security_protocol": "SSL" if kafka.tls else "PLAINTEXT",
    }
    if kafka.username:
        if kafka.sasl_mechanism not in SASL_MECHANISMS or kafka.password is None:
            raise ConfigurationError(
                "HUBBUB_KAFKA_USERNAME needs HUBBUB_KAFKA_PASSWORD, and "
                f"HUBBUB_KAFKA_SASL_MECHANISM must be one of {', '.join(SASL_MECHANISMS)}."
            )
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": kafka.sasl_mechanism,
            "sasl_plain_username": kafka.username,
            "sasl_plain_password": kafka.password,
        }
    return options


def create_ssl_context(kafka: KafkaSettings) -> ssl.SSLContext | None:
    if not kafka.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
        if kafka.cert_file:
            context.load_cert_chain(kafka.cert_file, kafka.key_file)
    except OSError as error:
        raise ConfigurationError(
            f"Cannot load Kafka's TLS files: {error.strerror}. "
            "Check HUBBUB_KAFKA_CA_FILE, HUBBUB_KAFKA_CERT_FILE and HUBBUB_KAFKA_KEY_FILE."
        ) from error
    if kafka.ca_file:
        # Private CAs often omit the key usage and key identifier extensions that strict mode
        # requires. The chain and the host name are still verified.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
