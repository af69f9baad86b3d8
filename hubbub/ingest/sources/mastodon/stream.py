"""One connection to Mastodon's streaming API."""

import msgspec

from hubbub.ingest.sources.base import SourceContext, get_cursor_sort_key
from hubbub.ingest.sources.mastodon.statuses import StatusHandler, get_local_id
from hubbub.ingest.sources.mastodon.timelines import PUBLIC_TIMELINE
from hubbub.ingest.sources.websocket import WebSocket


class _Message(msgspec.Struct):
    event: str = ""
    payload: str = ""
    stream: list[str] = []
    error: str = ""  # a subscription was refused; the message does not say which


class TimelineStream:
    def __init__(self, context: SourceContext, socket: WebSocket, handler: StatusHandler) -> None:
        self._context, self._socket, self._handler = context, socket, handler
        self._subscribed: set[str] = set()
        self._newest_ids: dict[str, str] = {}
        self._previous_ids: dict[str, str] = {}
        # Timelines that polling has read up to their subscription, so that the stream suffices.
        self.caught_up: set[str] = set()
        self.is_reliable = True

    def set_subscriptions(self, timelines: set[str]) -> None:
        for timeline in sorted(timelines ^ self._subscribed):
            action = {"type": "subscribe" if timeline in timelines else "unsubscribe"}
            if timeline == PUBLIC_TIMELINE:
                self._socket.send_json(action | {"stream": timeline})
            else:
                self._socket.send_json(action | {"stream": "hashtag", "tag": timeline[1:]})
        self._subscribed = timelines
        self.caught_up &= timelines

    def pop_cursors(self) -> dict[str, str]:
        """Return the newest ids as of the previous call: the stream is only roughly in order."""
        cursors = self._previous_ids
        self._previous_ids, self._newest_ids = self._newest_ids, {}
        return cursors

    def read_chunk(self) -> None:
        statuses, deleted_ids = [], []
        for record in self._socket.receive_chunk():
            if not (message := self._context.parse_record(record, _Message)):
                continue
            if message.error:
                self._context.log_message(
                    f"Polling, because the stream refused a timeline: {message.error}"
                )
                self.caught_up, self.is_reliable = set(), False
            elif message.event == "delete":
                deleted_ids.append(message.payload.replace("\0", ""))
            elif message.event in ("update", "status.update"):
                statuses.append(message.payload.encode())
                self._record_position(message)
        self._handler.deliver_statuses(statuses)
        self._handler.deliver_deletes(deleted_ids)

    def _record_position(self, message: _Message) -> None:
        timeline = "#" + message.stream[1].lower() if message.stream[1:] else PUBLIC_TIMELINE
        if message.event == "update" and timeline in self.caught_up:
            ids = self._newest_ids.get(timeline, ""), get_local_id(message.payload.encode())
            self._newest_ids[timeline] = max(ids, key=get_cursor_sort_key)
