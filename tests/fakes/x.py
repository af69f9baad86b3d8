"""X's filtered stream with its rules, recent search and batch compliance."""

import html
import json
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

from aiohttp import web

from tests.fakes.base import TOKEN, FakeServer, Stream, apply_overrides
from tests.fakes.x_rules import compile_rule

RULE_PAGE_SIZE = 2
SPEND_CAP_BODY = {
    "title": "SpendCapReached",
    "type": "https://api.x.com/2/problems/credits",
    "reset_date": "2027-02-01",
}
# The names that the specification lists for search, for those that the stream takes.
SPECIFICATION_NAMES = {"note_tweet": "note_post", "edit_history_tweet_ids": "edit_history_post_ids"}


class XServer(FakeServer):
    source = "x"
    fatal_statuses = (401, 403)
    field_paths = (
        *("post.id", "post.text", "post.created_at", "post.lang", "post.author_id"),
        *("post.edit_history_tweet_ids", "post.referenced_tweets", "post.note_tweet"),
        *("post.public_metrics", "user.username", "user.public_metrics.followers_count"),
    )

    def __init__(self):
        self.posts, self.rules, self.deleted, self.jobs = {}, {}, {}, {}
        self.billed_count = 0
        self.min_search_age = timedelta(seconds=10)
        self.banned_word = "\0"
        self.search_errors = []
        self.requires_specification_names = False
        self.final_job_status = "complete"
        self.uploaded_ids = []
        self._ids = count(1_900_000_000_000_000_000)
        super().__init__()
        self.env = {"HUBBUB_X_URL": self.url, "HUBBUB_X_BEARER_TOKEN": TOKEN}

    def get_routes(self):
        def require_token(handler):
            async def handle(request):
                if request.headers.get("Authorization") != f"Bearer {TOKEN}":
                    return _build_problem(401, "Unauthorized")
                return await handler(request)

            return handle

        return [
            web.get("/2/tweets/search/stream", require_token(self._stream)),
            web.get("/2/tweets/search/stream/rules", require_token(self._list_rules)),
            web.post("/2/tweets/search/stream/rules", require_token(self._change_rules)),
            web.get("/2/tweets/search/recent", require_token(self._search)),
            web.get("/2/compliance/jobs", require_token(self._list_jobs)),
            web.post("/2/compliance/jobs", require_token(self._create_job)),
            web.get("/2/compliance/jobs/{id}", require_token(self._get_job)),
            web.route("*", "/storage/{id}", self._transfer_file),
        ]

    def add_rule(self, value, tag=None):
        rule = {"id": str(next(self._ids)), "value": value} | ({"tag": tag} if tag else {})
        self.rules[rule["id"]] = rule, compile_rule(value)
        return rule

    def get_rule_values(self):
        return [rule["value"] for rule, _ in list(self.rules.values())]

    def add_job(self, name, status="created"):
        job_id = str(len(self.jobs) + 1)
        urls = dict.fromkeys(("upload_url", "download_url"), f"{self.url}/storage/{job_id}")
        self.jobs[job_id] = {"id": job_id, "type": "tweets", "name": name, "status": status} | urls
        return self.jobs[job_id]

    def create_post(self, text, followers=10, overrides=None, age_seconds=0, **options):
        """`options`: `likes`, `versions`, and post ids as `quoted`, `retweeted`, `replied_to`."""
        with self.lock:
            post_id = str(next(self._ids))
            quoted_text = self.posts[options["quoted"]]["text"] if "quoted" in options else ""
            post = self.posts[post_id] = {
                "id": post_id,
                "text": text,
                "indexed_text": f"{text} {quoted_text}",
                "time": datetime.now(UTC) - timedelta(seconds=age_seconds),
                "lang": "en",
                "username": f"fan{post_id[-4:]}",
                "followers": followers,
                "likes": options.pop("likes", 0),
                "versions": [*options.pop("versions", ()), post_id],
                "references": options,
                "overrides": overrides,
            }
            if rules := [rule for rule, matches in list(self.rules.values()) if matches(post)]:
                self.broadcast((post, rules))
        return post_id

    def edit_post(self, post_id, text):
        self.posts[post_id]["is_superseded"] = True
        self.create_post(text, versions=self.posts[post_id]["versions"])

    def send_malformed_record(self):
        self.broadcast('{"data": {"id": "1", "te')

    def _serialize(self, post, query):
        """Return the post and its author with only the requested fields, and a truncated text."""
        text = html.escape(post["text"], quote=False)
        optional = {
            "author_id": post["id"],
            "lang": post["lang"],
            "created_at": f"{post['time']:%Y-%m-%dT%H:%M:%S}.000Z",
            "edit_history_tweet_ids": post["versions"],
            "public_metrics": {"like_count": post["likes"], "retweet_count": 0, "reply_count": 0},
        }
        if references := post["references"]:
            optional["referenced_tweets"] = [{"type": t, "id": id} for t, id in references.items()]
        if "retweeted" in references:
            text = f"RT @someone: {text}"[:140]
        elif len(text) > 280:
            optional["note_tweet"] = {"text": text}
        if "post.fields" in query:
            optional = {SPECIFICATION_NAMES.get(name, name): v for name, v in optional.items()}
        names = ",".join(
            query.get(key, "") for key in ("tweet.fields", "post.fields", "expansions")
        )
        fields = {name: value for name, value in optional.items() if name in names.split(",")}
        user = {"id": post["id"], "username": post["username"]}
        if "public_metrics" in query.get("user.fields", ""):
            user["public_metrics"] = {"followers_count": post["followers"]}
        document = {"post": {"id": post["id"], "text": text[:280]} | fields, "user": user}
        return apply_overrides(document, post["overrides"])

    def _build_page(self, posts, query):
        documents = [self._serialize(post, query) for post in posts]
        includes, expansions = {}, query.get("expansions", "").split(",")
        if "author_id" in expansions:
            includes["users"] = [document["user"] for document in documents]
        referenced = [self.posts[id] for post in posts for id in post["references"].values()]
        if referenced and "referenced_tweets.id" in expansions:
            includes["tweets"] = [self._serialize(post, query)["post"] for post in referenced]
        self.billed_count += len(posts) + len(includes.get("tweets", ()))
        return {"data": [document["post"] for document in documents], "includes": includes}

    async def _stream(self, request):
        if (error := self.pop_error()) is not None:
            return error
        if not self.rules:
            return _build_problem(409, "RuleConfigurationIssue")
        response = web.StreamResponse()
        await response.prepare(request)

        async def send(message):
            if not isinstance(message, str):
                post, rules = message
                page = self._build_page([post], request.query)
                matching_rules = [{k: rule[k] for k in rule if k != "value"} for rule in rules]
                message = json.dumps(
                    page | {"data": page["data"][0], "matching_rules": matching_rules}
                )
            await response.write(message.encode() + b"\r\n")

        async def cut():
            await response.write(b'{"data": {"id": "1", "text": "Nimbus, cut in ha')
            request.transport.close()

        with suppress(ConnectionError):
            await self.run_stream(Stream(), send, lambda: send(""), cut)
        return response

    async def _list_rules(self, request):
        rules = [rule for rule, _ in self.rules.values()]
        page = _select_page(rules, request.query.get("pagination_token"), RULE_PAGE_SIZE)
        return web.json_response(page)

    async def _change_rules(self, request):
        change, errors = await request.json(), []
        for rule_id in change.get("delete", {}).get("ids", ()):
            del self.rules[rule_id]
        for value in (rule["value"] for rule in change.get("add", ())):
            try:
                compile_rule(value)
                if len(value) > 1024 or self.banned_word in value:
                    raise ValueError("The rule is not allowed")
                if value in self.get_rule_values():
                    raise ValueError("DuplicateRule")
            except ValueError as error:
                errors.append({"value": value, "title": "Invalid Rule", "details": [str(error)]})
        if errors:
            return web.json_response({"errors": errors, "meta": {"summary": {"created": 0}}})
        added = [self.add_rule(**rule) for rule in change.get("add", ())]
        return web.json_response({"meta": {}} | ({"data": added} if added else {}), status=201)

    async def _search(self, request):
        """Unlike the stream, search ignores accents, quoted posts and reposts."""
        if self.search_errors:
            return _build_problem(self.search_errors.pop(0), "Refused")
        query, now = request.query, datetime.now(UTC)
        start, end = (datetime.fromisoformat(query[name]) for name in ("start_time", "end_time"))
        page_size = int(query["max_results"])
        if (
            not now - timedelta(days=7) <= start < end <= now - self.min_search_age
            or not (10 <= page_size <= 100 and len(query["query"]) <= 512)
            or (self.requires_specification_names and "tweet.fields" in query)
        ):
            return _build_problem(400, "Invalid Request")
        matches = compile_rule(_strip_accents(query["query"]))
        with self.lock:
            posts = [
                post
                for post in sorted(self.posts.values(), key=lambda p: p["time"], reverse=True)
                if start <= post["time"] < end
                and matches(post | {"indexed_text": _strip_accents(post["text"])})
                and not ("retweeted" in post["references"] or "is_superseded" in post)
            ]
        page = _select_page(posts, query.get("next_token"), page_size)
        return web.json_response(page | (self._build_page(page["data"], query) if posts else {}))

    async def _list_jobs(self, request):
        return web.json_response({"data": list(self.jobs.values())})

    async def _create_job(self, request):
        if any(job["status"] in ("created", "in_progress") for job in self.jobs.values()):
            return _build_problem(400, "Another job of this type is running")
        return web.json_response({"data": self.add_job((await request.json()).get("name"))})

    async def _get_job(self, request):
        job = self.jobs[request.match_info["id"]]
        response = web.json_response({"data": job})
        if job["status"] == "in_progress":
            job["status"] = self.final_job_status
        return response

    async def _transfer_file(self, request):
        assert "Authorization" not in request.headers
        if request.method == "PUT":
            self.uploaded_ids = (await request.text()).split()
            self.jobs[request.match_info["id"]]["status"] = "in_progress"
            return web.Response()
        results = [
            {"id": post_id, "action": "delete", "reason": self.deleted[post_id]}
            for post_id in self.uploaded_ids
            if post_id in self.deleted
        ]
        return web.Response(text="\n".join(map(json.dumps, results)))


def _strip_accents(text):
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def _select_page(items, page_token, page_size):
    start = int(page_token or 0)
    page = items[start : start + page_size]
    meta = {"next_token": str(start + page_size)} if items[start + page_size :] else {}
    return {"meta": {"result_count": len(page)} | meta} | ({"data": page} if page else {})


def _build_problem(status, title):
    return web.json_response({"title": title, "status": status}, status=status)
