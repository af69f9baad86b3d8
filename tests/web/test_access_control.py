"""Bind addresses, host and origin checks, tokens and sessions."""

import re

import httpx
import pytest

from devtools.support import execute_sql, wait_until
from hubbub.errors import ConfigurationError, ConflictError
from hubbub.storage.keywords import get_tracked_keywords
from hubbub.web.auth import SESSION_COOKIE
from hubbub.web.server import serve_dashboard
from hubbub.web.settings import DashboardSettings
from tests.web.conftest import TOKEN

requires_token = pytest.mark.parametrize("token", [TOKEN])


def sign_in(api):
    cookie = api.post("/api/session", json={"token": TOKEN}).cookies[SESSION_COOKIE]
    api.cookies.clear()
    return {"cookie": f"{SESSION_COOKIE}={cookie}"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "hubbub.example"])
def test_non_loopback_bind_address_requires_token(host):
    with pytest.raises(ConfigurationError, match="Set HUBBUB_DASHBOARD_TOKEN"):
        DashboardSettings().validate_bind_address(host)
    settings = DashboardSettings(token=TOKEN)
    settings.validate_bind_address(host)
    assert settings.is_allowed_host("192.0.2.7", host)
    assert not settings.is_allowed_host("elsewhere.example", host)


def test_settings_are_read_from_the_environment_and_validated(monkeypatch):
    monkeypatch.setenv("HUBBUB_DASHBOARD_HOSTS", "Hubbub.example, other.example")
    with pytest.raises(ConfigurationError, match="Set HUBBUB_DASHBOARD_TOKEN"):
        DashboardSettings().validate_bind_address("127.0.0.1")
    assert DashboardSettings().is_allowed_host("hubbub.example", "127.0.0.1")
    assert not DashboardSettings().is_allowed_host("192.0.2.7", "127.0.0.1")
    with pytest.raises(ConfigurationError, match=r"HUBBUB_DASHBOARD_HOSTS .* without scheme"):
        DashboardSettings(hosts="https://hubbub.example")
    monkeypatch.setenv("HUBBUB_DASHBOARD_TOKEN", "hunter2")
    with pytest.raises(ConfigurationError, match=r"HUBBUB_DASHBOARD_TOKEN .* 16 or more") as error:
        DashboardSettings()
    assert "hunter2" not in str(error.value)


def test_foreign_hosts_cross_site_writes_and_large_bodies_are_refused(api, url, database):
    for host in ("elsewhere.example", "localhost.elsewhere.example", "localhost@elsewhere.example"):
        assert api.get("/api/keywords", headers={"host": host}).status_code == 400
    for host in ("localhost:8420", "[::1]:8420"):
        assert api.get("/api/keywords", headers={"host": host}).status_code == 200

    def post_keyword(name="Nimbus", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return api.post("/api/keywords", json={"name": name}, headers=headers).status_code

    assert post_keyword(origin="https://elsewhere.example") == post_keyword(origin="null") == 403
    assert post_keyword(sec_fetch_site="cross-site") == 403
    assert post_keyword(sec_fetch_site="same-site") == 403
    assert post_keyword("x" * 70_000) == 413
    assert get_tracked_keywords(database) == []
    assert post_keyword(origin=url) == 200

    followed_link = api.get("/posts", headers={"sec-fetch-site": "cross-site"})
    assert followed_link.status_code == 200
    assert "script-src 'self';" in followed_link.headers["content-security-policy"]


@requires_token
def test_token_protects_every_route_except_health_and_sign_in(api):
    routes = api.get("/openapi.json", headers={"authorization": f"Bearer {TOKEN}"}).json()["paths"]
    public_paths = {
        path
        for path, methods in routes.items()
        for method in methods
        if api.request(method, path).status_code != 401
    }
    assert public_paths == {"/healthz", "/api/session"}
    assert api.get("/metrics", headers={"authorization": "Bearer é".encode()}).status_code == 401
    assert api.post("/api/session", json={"token": TOKEN[:-1]}).status_code == 401

    cookie = api.post("/api/session", json={"token": TOKEN}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
    assert api.get("/api/keywords").status_code == 200


@requires_token
def test_sign_out_and_expiry_invalidate_a_cookie_on_the_server(api, database):
    first, second = sign_in(api), sign_in(api)
    assert api.get("/api/keywords", headers=first).status_code == 200
    api.delete("/api/session", headers=first).raise_for_status()
    assert api.get("/api/keywords", headers=first).status_code == 401
    assert api.post("/api/keywords", json={"name": "Nimbus"}, headers=first).status_code == 401
    assert api.get("/api/keywords", headers=second).status_code == 200

    execute_sql(
        database, "UPDATE dashboard_sessions SET expires_at = expires_at - interval '30 days'"
    )
    assert api.get("/api/keywords", headers=second).status_code == 401
    sign_in(api)
    assert execute_sql(database, "SELECT count(*) FROM dashboard_sessions") == [(1,)]


@requires_token
def test_session_is_valid_on_another_server_only_with_the_same_token(api, context):
    cookie = sign_in(api)
    unsigned = {"cookie": cookie["cookie"].rpartition(".")[0]}
    assert api.get("/api/keywords", headers=unsigned).status_code == 401
    for token, expected_status in ((TOKEN, 200), (f"{TOKEN}-rotated", 401)):
        with serve_dashboard(context, port=0, settings=DashboardSettings(token=token)) as other:
            assert (
                api.get(f"{other.url}/api/keywords", headers=cookie).status_code == expected_status
            )
    context.database.close()
    assert api.get("/api/keywords", headers=cookie).status_code == 503


def test_port_in_use_raises_conflict_error(context, url):
    port = int(url.rpartition(":")[2])
    with pytest.raises(ConflictError, match="is in use"), serve_dashboard(context, port=port):
        pass


def test_serve_command_listens_on_loopback_and_exits_cleanly(hubbub):
    assert "HUBBUB_DASHBOARD_TOKEN" in hubbub.read_error("serve", "--host", "0.0.0.0")
    server = hubbub.start("serve", "--port", "0")
    match = wait_until(lambda: re.search(r"http://127\.0\.0\.1:\d+", server.log.read_text()))
    response = httpx.get(f"{match[0]}/healthz", trust_env=False, timeout=60, verify=False)
    assert response.json() == {"status": "ok"}
    server.terminate()
    assert server.wait() == 0
