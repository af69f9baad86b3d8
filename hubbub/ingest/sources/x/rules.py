"""Hubbub's rules among those of the X project, which other programs may share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from hubbub.errors import HubbubError
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.http import parse_response
from hubbub.ingest.sources.x.client import XClient
from hubbub.ingest.sources.x.query_compiler import compile_stream_rules
from hubbub.ingest.sources.x.responses import Meta, Problem, Rule
from hubbub.posts import Keyword

ROUTE = "/2/tweets/search/stream/rules"
TAG_PREFIX = "hubbub:"


class _RulesResponse(msgspec.Struct):
    data: list[Rule] = []
    errors: list[Problem] = []
    meta: Meta = msgspec.field(default_factory=Meta)


class RuleManager:
    def __init__(self, client: XClient) -> None:
        self._client = client
        self._keywords_by_rule_id: dict[str, list[str]] = {}

    def get_keywords(self, matching_rules: Sequence[Rule]) -> set[str]:
        """Return the keywords that a post was sent for. Tags cover rules replaced just now."""
        names = {r.tag.removeprefix(TAG_PREFIX) for r in matching_rules if r.tag and _is_owned(r)}
        return names.union(*(self._keywords_by_rule_id.get(str(r.id), ()) for r in matching_rules))

    def sync_rules(self, percents: Mapping[Keyword, int]) -> dict[str, str]:
        """Request `percents` of each keyword's posts. Returns the error of each refused keyword."""
        errors: dict[str, str] = {}
        required: dict[str, list[str]] = defaultdict(list)
        for keyword, percent in percents.items():
            try:
                for value in compile_stream_rules(keyword, percent) if percent else ():
                    required[value].append(keyword.name)
            except HubbubError as error:
                errors[keyword.name] = str(error)

        # X refuses a duplicate rule, so an equal rule of another program is used as it is.
        rules = self._list_rules()
        # Add before deleting, so that no post arrives while neither rule exists.
        while missing := [value for value in required if value not in rules]:
            added = [{"value": value, "tag": TAG_PREFIX + required[value][0]} for value in missing]
            response = self._change_rules({"add": added})
            rules |= {r.value: r for r in response.data} if response.data else self._list_rules()
            missing = [value for value in missing if value not in rules]
            # One invalid rule can fail the whole request, so the valid ones are sent again.
            invalid = {e.value: str(e) for e in response.errors if e.value in missing}
            default_reason = str(response.errors[0]) if response.errors else "no reason given"
            for value, reason in (invalid or dict.fromkeys(missing, default_reason)).items():
                errors |= dict.fromkeys(required.pop(value), f"X refused its rule ({reason}).")

        self._keywords_by_rule_id = {str(rules[v].id): names for v, names in required.items()}
        stale_ids = [str(r.id) for r in rules.values() if _is_owned(r) and r.value not in required]
        if stale_ids:
            self._change_rules({"delete": {"ids": stale_ids}})
        return errors

    def _list_rules(self) -> dict[str, Rule]:
        rules: dict[str, Rule] = {}
        page_token = None
        while True:
            body = self._client.send_request("GET", ROUTE, pagination_token=page_token)
            response = parse_response(body, _RulesResponse)
            if response.errors and not response.data:
                raise RetryableSourceError(f"Cannot list X's rules: {response.errors[0]}", "http")
            rules |= {rule.value: rule for rule in response.data}
            if response.meta.next_token in (None, page_token):
                return rules
            page_token = response.meta.next_token

    def _change_rules(self, change: dict[str, Any]) -> _RulesResponse:
        return parse_response(self._client.send_request("POST", ROUTE, change), _RulesResponse)


def _is_owned(rule: Rule) -> bool:
    return (rule.tag or "").startswith(TAG_PREFIX)
