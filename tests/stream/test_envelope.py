import contextlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.support import build_post
from hubbub.errors import ConfigurationError
from hubbub.posts import AccountRemoval, Batch, Mention, Removal
from hubbub.stream.kafka.envelope import (
    RecordDecodeError,
    decode_record,
    encode_records,
    partition_batch,
)

IDS = st.text("0123456789", min_size=1, max_size=2)
PLATFORMS = st.sampled_from(["x", "bluesky", "some-new-platform"])
POSTS = st.builds(build_post, IDS, st.text(max_size=40), platform=PLATFORMS)
BATCHES = st.builds(
    Batch,
    st.lists(st.builds(Mention, POSTS, st.just("K"), st.just([(0, 1)]))),
    st.lists(st.builds(Removal, PLATFORMS, IDS)),
    st.lists(st.builds(AccountRemoval, PLATFORMS, IDS)),
)


@given(BATCHES, st.integers(400, 2000))
def test_records_respect_the_size_limit_and_round_trip(batch, max_bytes):
    records = list(encode_records(batch, "fast", True, max_bytes))
    assert all(len(record) <= max_bytes for record in records)
    envelopes = [decode_record(record) for record in records]
    assert {(envelope.model, envelope.live) for envelope in envelopes} == {("fast", True)}
    for field in Batch.__struct_fields__:
        decoded = [item for envelope in envelopes for item in getattr(envelope.batch, field)]
        assert decoded == getattr(batch, field)


@given(BATCHES, st.integers(1, 12))
def test_events_of_one_post_share_a_partition(batch, partition_count):
    parts = partition_batch(batch, partition_count)
    assert sum(map(len, parts.values())) == len(batch)
    assignments = {(m.post.id, index) for index, part in parts.items() for m in part.mentions}
    assignments |= {(r.post_id, index) for index, part in parts.items() for r in part.removals}
    assert len(assignments) == len({post_id for post_id, _ in assignments})


@given(st.data())
def test_corrupt_record_decodes_or_raises_a_decode_error(data):
    [record] = encode_records(Batch([Mention(build_post(1), "K", [(0, 6)])]), None, False, 1000)
    index = data.draw(st.integers(0, len(record) - 1))
    with pytest.raises(RecordDecodeError):
        decode_record(record[:index])
    corrupt = record[:index] + data.draw(st.binary(max_size=3)) + record[index + 1 :]
    with contextlib.suppress(RecordDecodeError):
        assert decode_record(corrupt).version == 1


def test_newer_format_version_asks_for_an_upgrade():
    with pytest.raises(RecordDecodeError, match="Upgrade"):
        decode_record(msgspec.msgpack.encode({"version": 2, "batch": "anything"}))


def test_post_above_the_topic_limit_raises_a_configuration_error():
    batch = Batch([Mention(build_post(1, "x" * 2000), "K", [])])
    with pytest.raises(ConfigurationError, match="the Kafka topic allows 1,000"):
        list(encode_records(batch, None, False, 1000))
