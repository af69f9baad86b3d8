import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from devtools.support import build_post, execute_sql, store_labeled_posts
from hubbub.analytics.alerts.listing import list_alerts
from hubbub.analytics.alerts.payloads import build_payload
from hubbub.analytics.alerts.updates import update_alerts
from hubbub.analytics.alerts.webhook import WebhookSettings, post_message
from hubbub.errors import ConfigurationError
from hubbub.storage.mention_filter import MentionFilter

MARKUP = (
    "Nimbus stinks <!channel> @everyone <https://example.com|*click*> [x](https://e.example) **b**"
)
MASTODON_URL = "https://social.example/@alice_b/1130"
FORMATS = ("slack", "markdown", "discord", "teams")


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.payloads.append(payload)
        self.server.paths.append(self.path)
        status, body = self.server.responses.pop(0) if self.server.responses else (200, "ok")
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.payloads, server.paths, server.responses = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/secret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HUBBUB_WEBHOOK_URL", server.url)
        yield server
        server.shutdown()


def store_negative_post(database, is_live=True):
    post = build_post(1, MARKUP, followers=5_000_000, url=MASTODON_URL)
    store_labeled_posts(database, [(post, "negative")])
    execute_sql(database, "UPDATE changed_totals SET notify = :is_live", is_live=is_live)


def test_alert_is_sent_once_with_a_working_link(database, server):
    store_negative_post(database)
    with ThreadPoolExecutor(3) as executor:
        list(executor.map(lambda _: update_alerts(database, notify=True), range(3)))
    [payload] = server.payloads
    assert {block["text"]["type"] for block in payload["blocks"]} == {"plain_text"}
    assert "stinks &lt;!channel&gt;" in payload["text"]
    assert payload["text"].endswith(f" {MASTODON_URL}")

    # Withdrawn and raised again, it is still the same alert.
    for sentiment in ("neutral", "negative"):
        execute_sql(database, "UPDATE mention_rows SET sentiment = :value", value=sentiment)
        execute_sql(database, "UPDATE changed_totals SET notify = true")
        update_alerts(database, notify=True)
    assert len(server.payloads) == 1
    assert [alert.delivery for alert in list_alerts(database, MentionFilter())] == ["sent"]


@pytest.mark.parametrize("webhook_format", FORMATS)
def test_payload_disables_mentions_and_masked_links_but_keeps_urls(webhook_format):
    lines = [MARKUP, f"see {MASTODON_URL} and https://social.example/@channel/1"]
    serialized = json.dumps(build_payload(webhook_format, lines), ensure_ascii=False)
    assert MASTODON_URL in serialized and "https://social.example/%40channel/1" in serialized
    assert not re.search(r"@everyone|@channel|\]\(", serialized)
    assert webhook_format == "teams" or not re.search(r"(?<!\\)<", serialized)


@pytest.mark.parametrize(
    ("webhook_format", "field"), [("markdown", "text"), ("discord", "content")]
)
def test_markdown_is_escaped(webhook_format, field):
    text = build_payload(webhook_format, ["**b** _i_ `c` ||s||", "# title"])[field]
    assert text == "\\*\\*b\\*\\* \\_i\\_ \\`c\\` \\|\\|s\\|\\|\n\\# title"


def test_discord_gets_its_native_payload_within_its_length_limit(server):
    webhook = WebhookSettings(url=f"{server.url}/slack?wait=true", format="discord")
    assert post_message(webhook, ["title", *["*" * 500] * 5]) is None
    [payload] = server.payloads
    assert server.paths == ["/secret?wait=true"]
    assert payload["allowed_mentions"] == {"parse": []}
    assert payload["content"].startswith("title\n") and len(payload["content"]) <= 2000


def test_teams_gets_an_adaptive_card_of_text_runs():
    payload = build_payload("teams", ["**title**", MASTODON_URL])
    [attachment] = payload["attachments"]
    assert (payload["type"], attachment["content"]["type"]) == ("message", "AdaptiveCard")
    [title], [link] = (block["inlines"] for block in attachment["content"]["body"])
    assert title == {"type": "TextRun", "text": "**title**"}
    assert link["selectAction"]["url"] == MASTODON_URL


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("hooks.slack.com", "slack"),
        ("discord.com", "discord"),
        ("prod-1.westus.logic.azure.com:443", "teams"),
        ("a.environment.api.powerplatform.com", "teams"),
        ("notdiscord.com", "markdown"),
    ],
)
def test_format_is_chosen_by_host(host, expected):
    assert WebhookSettings(url=f"https://{host}/path").resolve_format() == expected


def test_replayed_alert_is_not_sent_by_a_live_process(database, server):
    store_negative_post(database, is_live=False)
    update_alerts(database, notify=True)
    assert (len(list_alerts(database, MentionFilter())), server.payloads) == (1, [])


def test_replay_sends_only_with_notify(server, hubbub, tmp_path):
    (archive := tmp_path / "posts.csv").write_text(
        "id,created_at,followers,lang,text\n"
        "1,2026-03-06T12:00,5000000,en,I hate Nimbus. Awful and disgusting and the worst.\n"
    )
    hubbub("replay", archive, "--as", "Quiet", "--model", "fast")
    hubbub("replay", archive, "--as", "Nimbus", "--model", "fast", "--notify")
    assert [payload["text"].split(":")[0] for payload in server.payloads] == ["Nimbus"]


@pytest.mark.parametrize(
    ("status", "attempts", "delivery"),
    [(503, 2, "sent"), (404, 1, "the webhook answered 404: no_service at /… " + "x" * 183 + "…")],
    ids=["transient", "permanent"],
)
def test_only_a_transient_error_is_retried(database, server, caplog, status, attempts, delivery):
    server.responses.append((status, "no_service at /secret\n" + "x" * 500))
    store_negative_post(database)
    update_alerts(database, notify=True)
    [alert] = list_alerts(database, MentionFilter())
    assert (len(server.payloads), alert.delivery) == (attempts, delivery)
    assert f"{status}: no_service" in caplog.text and "secret" not in caplog.text


def test_invalid_url_is_rejected_without_being_quoted(monkeypatch):
    monkeypatch.setenv("HUBBUB_WEBHOOK_URL", "127.0.0.1/secret")
    with pytest.raises(ConfigurationError, match=r"^HUBBUB_WEBHOOK_URL is invalid") as error:
        WebhookSettings()
    assert "secret" not in str(error.value)
