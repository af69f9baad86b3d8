"""Kafka mode: the record format, the producer and the Faust worker."""
