"""Writes posts in each supported archive format, for tests and benchmarks."""

import csv
import html
import io
from collections.abc import Callable
from dataclasses import dataclass
from itertools import batched

import msgspec
import polars as pl

DID = "did:plc:madeup"


def encode_lines(records):
    return b"".join(msgspec.json.encode(record) + b"\n" for record in records)


def encode_array(records, indent=-1):
    return msgspec.json.format(msgspec.json.encode(list(records)), indent=indent)


def encode_csv(rows, header=True, **dialect):
    rows, text = list(rows), io.StringIO()
    writer = csv.DictWriter(text, rows[0], **dialect)
    if header:
        writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def encode_workbook(rows):
    import openpyxl

    rows, file, workbook = list(rows), io.BytesIO(), openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
        sheet.append(cells)
    workbook.save(file)
    return file.getvalue()


def encode_parquet(rows):
    file = io.BytesIO()
    pl.DataFrame(list(rows), infer_schema_length=None).write_parquet(file)
    return file.getvalue()


def _escape_text(post):
    return html.escape(post.text, quote=False)


def _truncate_repost_text(post):
    """Return the truncated text that X puts in the repost itself."""
    return f"RT @origin: {_escape_text(post)[:9]}…" if post.is_repost else _escape_text(post)


def _format_twitter_time(post, zone="+0000"):
    return post.posted_at.strftime(f"%a %b %d %H:%M:%S {zone} %Y")


def _format_iso_time(post):
    return post.posted_at.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def build_v1_tweet(post):
    user = {"screen_name": post.author, "followers_count": post.followers}
    tweet = {
        "created_at": _format_twitter_time(post),
        "id_str": post.id,
        "text": _truncate_repost_text(post),
    }
    if post.is_repost:
        tweet["retweeted_status"] = {"id_str": post.repost_of, "full_text": _escape_text(post)}
    return tweet | {"lang": post.lang, "user": user}


def build_v2_line(post):
    """Return one line of the filtered stream."""
    tweet = {
        "id": post.id,
        "text": _truncate_repost_text(post),
        "created_at": _format_iso_time(post),
    }
    tweet |= {"lang": post.lang, "author_id": f"9{post.id}", "edit_history_tweet_ids": [post.id]}
    user = {"id": tweet["author_id"], "username": post.author}
    includes = {"users": [user | {"public_metrics": {"followers_count": post.followers}}]}
    includes["tweets"] = [{"id": post.repost_of, "text": _escape_text(post)}] * post.is_repost
    if post.is_repost:
        tweet["referenced_tweets"] = [{"type": "retweeted", "id": post.repost_of}]
    return {"data": tweet, "includes": includes}


def build_v2_pages(posts, size=100):
    for first in range(0, len(posts), size):
        lines = list(map(build_v2_line, posts[first : first + size]))
        includes = {
            kind: [item for line in lines for item in line["includes"][kind]]
            for kind in ("users", "tweets")
        }
        yield {"data": [line["data"] for line in lines], "includes": includes, "meta": {}}


def build_v2_flat_tweet(post):
    tweet, includes = build_v2_line(post).values()
    if post.is_repost:
        tweet["referenced_tweets"][0] |= includes["tweets"][0]
    return tweet | {"author": includes["users"][0]}


def build_account_tweet(post):
    text = "RT @origin: " * post.is_repost + _escape_text(post)
    tweet = {"id_str": post.id, "created_at": _format_twitter_time(post), "full_text": text}
    return {"tweet": tweet | {"display_text_range": ["0", str(len(text))], "lang": post.lang}}


def encode_account_part(name, records):
    return f"window.YTD.{name}.part0 = ".encode() + encode_array(records, indent=2)


def build_snscrape_tweet(post, text="rawContent"):
    original = {"id": int(post.repost_of), text: _escape_text(post)} if post.is_repost else None
    tweet = {
        "date": post.posted_at.isoformat(),
        text: _truncate_repost_text(post),
        "id": int(post.id),
    }
    user = {"username": post.author, "followersCount": post.followers}
    return tweet | {"user": user, "lang": post.lang, "retweetedTweet": original}


def build_zeeschuimer_item(post):
    legacy = {
        "created_at": _format_twitter_time(post),
        "full_text": _truncate_repost_text(post),
        "lang": post.lang,
    }
    if post.is_repost:
        original = {"rest_id": post.repost_of, "legacy": {"full_text": _escape_text(post)}}
        legacy["retweeted_status_result"] = {"result": original}
    user = {"core": {"screen_name": post.author}, "legacy": {"followers_count": post.followers}}
    tweet = {"rest_id": post.id, "legacy": legacy, "core": {"user_results": {"result": user}}}
    return {"item_id": post.id, "source_platform": "twitter.com", "data": tweet}


def build_gnip_activity(post):
    tag = "tag:search.twitter.com,2005:"
    activity = {"id": tag + post.id, "verb": "post", "body": _truncate_repost_text(post)}
    if post.is_repost:
        activity |= {
            "verb": "share",
            "object": {"id": tag + post.repost_of, "body": _escape_text(post)},
        }
    actor = {"preferredUsername": post.author, "followersCount": post.followers}
    return activity | {
        "postedTime": _format_iso_time(post),
        "actor": actor,
        "twitter_lang": post.lang,
    }


def build_jetstream_event(post):
    record = {"text": post.text, "createdAt": _format_iso_time(post), "langs": [post.lang]}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": post.id}
    time_us = int(post.posted_at.timestamp() + 1) * 10**6
    return {"did": DID, "time_us": time_us, "kind": "commit", "commit": commit | {"record": record}}


def build_mastodon_status(post):
    account = {"acct": post.author, "followers_count": post.followers}
    status = {"id": "1", "uri": post.id, "created_at": _format_iso_time(post), "account": account}
    content = {
        "content": f"<p>{_escape_text(post)}</p>".replace("\n", "<br />"),
        "language": post.lang,
    }
    if post.is_repost:
        return status | {"content": "", "reblog": status | content | {"uri": post.repost_of}}
    return status | content


def build_x_web_page(posts):
    results = ({"result": build_zeeschuimer_item(post)["data"]} for post in posts)
    entries = [{"content": {"itemContent": {"tweet_results": result}}} for result in results]
    return {"data": {"search_timeline": {"timeline": {"instructions": [{"entries": entries}]}}}}


def build_mongodb_document(post):
    return {"_id": {"$oid": "65f0aa00bb11cc22dd33ee40"}, "id": {"$numberLong": post.id}} | (
        build_v1_tweet(post)
    )


def build_bluesky_post_view(post):
    record = build_jetstream_event(post)["commit"]["record"]
    author = {"did": DID, "handle": post.author}
    view = {"uri": f"at://{DID}/app.bsky.feed.post/{post.id}", "author": author, "record": record}
    return view | {"indexedAt": _format_iso_time(post)}


def build_activity(post, audience="https://www.w3.org/ns/activitystreams#Public"):
    actor = f"https://social.example/users/{post.author}"
    content = build_mastodon_status(post).get("reblog") or build_mastodon_status(post)
    note = {"id": f"{actor}/statuses/{post.id}", "published": _format_iso_time(post)}
    note |= {"to": [audience], "content": content["content"], "contentMap": {post.lang: ""}}
    return {"type": "Create", "actor": actor, "object": note | {"type": "Note"}}


def encode_outbox(activities):
    outbox = {"id": "outbox.json", "type": "OrderedCollection", "orderedItems": list(activities)}
    return msgspec.json.encode(outbox)


def build_reddit_comment(post):
    comment = {"id": f"k{int(post.id) % 16**6:06x}", "author": post.author}
    comment |= {"body": _escape_text(post), "created_utc": int(post.posted_at.timestamp())}
    return comment | {"subreddit": "movies", "link_id": "t3_1bq2xa"}


def build_telegram_message(post):
    message = {"id": int(post.id) % 10**9, "type": "message", "date": "2000-01-01T00:00:00"}
    message |= {"date_unixtime": f"{post.posted_at.timestamp():.0f}", "from": post.author}
    return message | {"text": [post.text[:3], {"type": "bold", "text": post.text[3:]}]}


def encode_telegram_chat(messages, chat_type="public_channel", chat_id=1234):
    chat = {"name": "Film news", "type": chat_type, "id": chat_id, "messages": list(messages)}
    return msgspec.json.format(msgspec.json.encode(chat), indent=1)


def build_youtube_thread(post):
    snippet = {"textOriginal": post.text, "authorDisplayName": f"@{post.author}"}
    comment = {"id": post.id, "snippet": snippet | {"publishedAt": _format_iso_time(post)}}
    return {"snippet": {"videoId": "aB3dE5gH7jK", "topLevelComment": comment}}


def build_kaggle_row(post):
    row = {"id": post.id, "user_name": post.author, "user_followers": post.followers}
    row |= {"date": f"{post.posted_at:%Y-%m-%d %H:%M:%S}", "text": _escape_text(post)}
    return row | {"is_retweet": post.is_repost}


def build_twarc_csv_row(post):
    row = {"id": post.id, "referenced_tweets.retweeted.id": post.repost_of}
    row |= {"created_at": _format_iso_time(post), "text": _escape_text(post).replace("\n", r"\n")}
    row |= {"lang": post.lang, "author.created_at": "2010-01-01", "author.username": post.author}
    return row | {"author.public_metrics.followers_count": post.followers, "__twarc.version": "2"}


def build_twint_row(post):
    day, clock = f"{post.posted_at:%Y-%m-%d %H:%M:%S}".split()
    row = {"id": int(post.id), "created_at": f"{day} {clock} UTC", "date": day, "time": clock}
    row |= {
        "timezone": "+0000",
        "username": post.author,
        "name": "A Fan",
        "tweet": _escape_text(post),
    }
    return row | {"language": post.lang, "retweet_id": post.repost_of or ""}


def build_rutweetcorp_row(post):
    cells = [post.id, int(post.posted_at.timestamp()), post.author, _escape_text(post), -1]
    return dict(enumerate([*cells, 0, 0, 0, 120, post.followers, 35, 0]))


def build_sentiment140_row(post):
    date = _format_twitter_time(post, "UTC")
    return dict(enumerate([4, post.id, date, "NO_QUERY", post.author, _escape_text(post)]))


@dataclass(frozen=True)
class FormatWriter:
    write: Callable  # list of posts -> file content
    missing_fields: str = ""  # Post fields that the format cannot hold, separated by spaces


def _make_writer(container, record, **options):
    return lambda posts: container(map(record, posts), **options)


_NO_REPOSTS = "is_repost repost_of"
_HEADERLESS = {"header": False, "quoting": csv.QUOTE_ALL}

FORMAT_WRITERS = {
    "Twitter v1.1, lines": FormatWriter(_make_writer(encode_lines, build_v1_tweet)),
    "Twitter v1.1, one array": FormatWriter(_make_writer(encode_array, build_v1_tweet)),
    "Twitter v1.1, pretty-printed": FormatWriter(
        _make_writer(encode_array, build_v1_tweet, indent=2)
    ),
    "Twitter v1.1, joined": FormatWriter(
        lambda posts: encode_lines(map(build_v1_tweet, posts)).replace(b"\n", b"")
    ),
    "X v2, pages": FormatWriter(lambda posts: encode_lines(build_v2_pages(posts))),
    "X v2, stream lines": FormatWriter(_make_writer(encode_lines, build_v2_line)),
    "X v2, flattened": FormatWriter(_make_writer(encode_lines, build_v2_flat_tweet)),
    "X account archive": FormatWriter(
        lambda posts: encode_account_part("tweets", map(build_account_tweet, posts)),
        "author followers repost_of",
    ),
    "snscrape": FormatWriter(_make_writer(encode_lines, build_snscrape_tweet)),
    "Zeeschuimer": FormatWriter(_make_writer(encode_lines, build_zeeschuimer_item)),
    "Gnip": FormatWriter(_make_writer(encode_lines, build_gnip_activity)),
    "Bluesky Jetstream": FormatWriter(
        _make_writer(encode_lines, build_jetstream_event), f"id author followers {_NO_REPOSTS}"
    ),
    "Mastodon": FormatWriter(_make_writer(encode_lines, build_mastodon_status)),
    "X web app, response": FormatWriter(
        lambda posts: encode_lines(map(build_x_web_page, batched(posts, 100, strict=False)))
    ),
    "mongoexport": FormatWriter(_make_writer(encode_lines, build_mongodb_document)),
    "Bluesky API": FormatWriter(
        _make_writer(encode_lines, build_bluesky_post_view), f"id followers {_NO_REPOSTS}"
    ),
    "Mastodon account export": FormatWriter(
        _make_writer(encode_outbox, build_activity), f"id author followers {_NO_REPOSTS}"
    ),
    "Reddit": FormatWriter(
        _make_writer(encode_lines, build_reddit_comment), f"id followers lang {_NO_REPOSTS}"
    ),
    "Telegram Desktop export": FormatWriter(
        _make_writer(encode_telegram_chat, build_telegram_message),
        f"id followers lang {_NO_REPOSTS}",
    ),
    "YouTube API": FormatWriter(
        _make_writer(encode_lines, build_youtube_thread), f"followers lang {_NO_REPOSTS}"
    ),
    "twint, JSON lines": FormatWriter(_make_writer(encode_lines, build_twint_row), "followers"),
    "twint, CSV": FormatWriter(_make_writer(encode_csv, build_twint_row), "followers"),
    "Kaggle, CSV": FormatWriter(_make_writer(encode_csv, build_kaggle_row), "lang repost_of"),
    "twarc-csv": FormatWriter(_make_writer(encode_csv, build_twarc_csv_row)),
    "snscrape through pandas": FormatWriter(_make_writer(encode_csv, build_snscrape_tweet)),
    "RuTweetCorp": FormatWriter(
        _make_writer(encode_csv, build_rutweetcorp_row, delimiter=";", **_HEADERLESS),
        f"lang {_NO_REPOSTS}",
    ),
    "Sentiment140": FormatWriter(
        _make_writer(encode_csv, build_sentiment140_row, **_HEADERLESS),
        f"followers lang {_NO_REPOSTS}",
    ),
    "xlsx": FormatWriter(_make_writer(encode_workbook, build_kaggle_row), "lang repost_of"),
    "Parquet": FormatWriter(_make_writer(encode_parquet, build_kaggle_row), "lang repost_of"),
}
