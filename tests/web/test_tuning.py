from devtools.support import wait_until

BODY = {"keyword": "Nimbus"}


def run_job(api, path):
    assert api.post(path, json=BODY).status_code == 202
    wait_until(lambda: api.get("/api/tuning/job?keyword=NIMBUS").json()["state"] != "running")
    return api.get("/api/tuning/job", params=BODY).json()


def test_an_unlabeled_keyword_reports_why_it_cannot_be_tuned(api, launch_posts):
    assert "Label more posts first" in run_job(api, "/api/tuning")["error"]
    assert api.get("/api/tuning", params=BODY).json() == {"stored": None, "description": []}
    assert run_job(api, "/api/tuning/reset")["result"] == ["Nimbus is not tuned."]


def test_an_unknown_keyword_starts_no_job(api):
    for path in ("/api/tuning", "/api/tuning/reset"):
        assert api.post(path, json=BODY).status_code == 404
    assert api.get("/api/tuning/job", params=BODY).json() is None
