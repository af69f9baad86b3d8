"""Synthetic posts, and small archives of them."""

import io
import tarfile
import zipfile
from datetime import timedelta

from devtools.archive_formats import build_v1_tweet, encode_lines
from devtools.support import NOON
from hubbub.posts import Post

FIRST_ID = 1_900_000_000_000_000_123
TEXTS = ('Nimbus is "fine", <3 & so on', "Größe: Дюна 😍\nsecond line; yes", "@ann Nimbus again")


def generate_posts(count=3, texts=TEXTS):
    return [
        Post(
            "x",
            str(FIRST_ID + number),
            NOON + timedelta(seconds=number),
            texts[number % len(texts)],
            f"fan{number}",
            number * 700,
            "en",
        )
        for number in range(count)
    ]


def build_x_id(posted_at, sequence=1):
    """Return the id that X would give a post at `posted_at`."""
    return str((int(posted_at.timestamp() * 1000) - 1288834974657 << 22) + sequence)


def build_repost(original_id="1800000000000000001"):
    (post,) = generate_posts(1, ["The original is far longer than the nine letters left of it"])
    post.id, post.is_repost, post.repost_of = str(FIRST_ID - 1), True, original_id
    return post


def encode_v1_lines(posts):
    return encode_lines(map(build_v1_tweet, posts))


def encode_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def encode_tar(members, mode="w"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()
