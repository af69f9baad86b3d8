import gzip
import socket
import tempfile
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from devtools.support import execute_sql, wait_until
from hubbub.services import uploads
from hubbub.services.models import select_model
from tests.ingest.archives.samples import encode_v1_lines, generate_posts

TABLE = (
    b"When,Said,Fans,user\n"
    b"01/02/2026 10:00,Nimbus is <b>wonderful</b>,12,ann\n"
    b"01/02/2026 11:00,Nimbus was awful,9000,bo\n"
    b"01/02/2026 12:00,Lunch was fine,40,cy\n"
)


@pytest.fixture(autouse=True)
def upload_directory(tmp_path, monkeypatch, context):
    select_model(context, "fast")
    monkeypatch.setenv("HUBBUB_UPLOAD_MAX_MB", "1")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def list_uploaded_files(directory):
    return [path.name for path in directory.glob("hubbub-upload-*/*")]


def upload_file(api, content, name="posts.csv"):
    response = api.post("/api/uploads", params={"name": name}, content=content)
    assert response.status_code == 201
    return f"/api/uploads/{response.json()['id']}"


def import_upload(api, path, **options):
    assert api.post(f"{path}/replay", json=options).status_code == 202
    wait_until(lambda: api.get(path).json()["state"] != "running")
    return api.get(path).json()


def test_upload_is_previewed_then_imported_and_deleted(api, database, upload_directory):
    content = gzip.compress(encode_v1_lines(generate_posts(2000)) + b'{"cut')
    path = upload_file(api, content, "../../posts.gz")
    assert list_uploaded_files(upload_directory) == ["_.._posts.gz"]
    preview = api.post(f"{path}/preview", json={}).json()
    assert preview["mappings"] == [
        {"name": "_.._posts.gz", "format": "Twitter v1.1", "columns": {}}
    ]
    assert [post["author"] for post in preview["posts"]] == [f"fan{n}" for n in range(5)]
    assert execute_sql(database, "SELECT count(*) FROM mentions") == [(0,)]

    status = import_upload(api, path, as_keyword="Nimbus")
    assert (status["state"], status["progress"], status["keywords"]) == ("done", 1, ["Nimbus"])
    assert status["warnings"][0].startswith("Rejected _.._posts.gz, line 2001")
    assert execute_sql(database, "SELECT count(*) FROM mentions") == [(2000,)]
    assert list_uploaded_files(upload_directory) == []
    assert api.post(f"{path}/replay", json={}).status_code == 409


def test_failed_import_can_be_retried_with_other_options(api):
    path = upload_file(api, TABLE)
    status = import_upload(api, path, keywords=["Nimbus"])
    assert status["state"] == "failed"
    assert status["error"].startswith("posts.csv, line 2: the date '01/02/2026'")
    status = import_upload(api, path, keywords=["Nimbus"], date_order="dmy")
    assert (status["state"], status["read_count"], status["matched_count"]) == ("done", 3, 2)


def test_size_limit_is_stated_and_enforced(api, url, upload_directory):
    assert api.get("/api/uploads/limit").json() == {"max_bytes": 1_000_000}
    address = urlsplit(url)
    for length, body, status_line in (1_000_001, b"", b"HTTP/1.1 413"), (900, b"short", None):
        with socket.create_connection((address.hostname, address.port)) as connection:
            headers = f"POST /api/uploads HTTP/1.1\r\nHost: {address.netloc}\r\n"
            connection.sendall(f"{headers}Content-Length: {length}\r\n\r\n".encode() + body)
            if status_line:
                assert connection.recv(1000).startswith(status_line)
            else:
                wait_until(lambda: list_uploaded_files(upload_directory))
    wait_until(lambda: not list_uploaded_files(upload_directory))
    path = upload_file(api, b" " * 1_000_000)
    assert api.post(f"{path}/preview", content=b" " * 100_000).status_code == 413


@pytest.mark.parametrize("token", ["a-token-for-the-tests"])
def test_upload_requires_the_token(api, upload_directory):
    assert api.post("/api/uploads", content=TABLE).status_code == 401
    assert list_uploaded_files(upload_directory) == []


def test_oldest_upload_is_evicted(api, upload_directory):
    paths = [upload_file(api, TABLE) for _ in range(uploads.MAX_UPLOADS + 1)]
    assert [api.get(path).status_code for path in paths] == [404] + [200] * uploads.MAX_UPLOADS
    assert len(list_uploaded_files(upload_directory)) == uploads.MAX_UPLOADS


def test_running_import_blocks_others_and_can_be_cancelled(api, database, monkeypatch):
    is_reading, may_continue = threading.Event(), threading.Event()

    def pause_reading(*_):
        is_reading.set()
        may_continue.wait(30)

    monkeypatch.setattr(uploads.Upload, "on_progress", pause_reading)
    first, second = (upload_file(api, encode_v1_lines(generate_posts())) for _ in range(2))
    assert api.post(f"{first}/replay", json={"as_keyword": "Nimbus"}).json()["state"] == "running"
    assert is_reading.wait(30)
    assert api.post(f"{second}/replay", json={"as_keyword": "Cirrus"}).status_code == 409
    assert api.delete(first).status_code == 204
    may_continue.set()
    assert import_upload(api, second, as_keyword="Cirrus")["state"] == "done"
    assert execute_sql(database, "SELECT DISTINCT keyword FROM mentions") == [("Cirrus",)]


def test_browser_uploads_an_archive_and_reaches_its_report(page, database):
    def choose_file(content):
        file = {"name": "posts.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("Archive").set_input_files(file)

    page.goto("/")
    page.get_by_role("main").get_by_role("link", name="Upload").click()
    expect(page.get_by_text("up to 1 MB")).to_be_visible()
    choose_file(b" " * 1_000_001)
    expect(page.get_by_role("alert")).to_contain_text("the limit is 1 MB")

    choose_file(TABLE)
    expect(page.get_by_role("alert")).to_contain_text("its day or its month first")
    page.get_by_label("Date order").select_option("dmy")
    preview = page.get_by_role("region", name="Preview")
    expect(preview).to_contain_text("Nimbus is <b>wonderful</b>")
    expect(preview).to_contain_text("column 'Fans' may hold the followers")
    page.get_by_label("Columns").fill("followers=Fans")
    page.get_by_label("Columns").blur()
    expect(preview).to_contain_text("9,000")

    page.get_by_role("textbox", name="Keyword").fill("Nimbus")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("region", name="Imported")).to_contain_text("3 posts read, 2 matched")
    page.get_by_role("link", name="See Nimbus").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Nimbus")
    expect(page.get_by_role("region", name="Top authors")).to_contain_text("@bo")
    stored = execute_sql(database, "SELECT author, segment FROM mentions ORDER BY 1")
    assert stored == [("ann", "regular"), ("bo", "professional")]
