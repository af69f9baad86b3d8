from devtools.archive_formats import FORMAT_WRITERS
from devtools.support import execute_sql
from tests.ingest.archives.samples import encode_v1_lines, generate_posts

TABLE = "published,Body,Fans\n2026-03-06 12:00,Nimbus \x1b[31mwar toll,7\n"


def test_post_in_several_files_is_stored_once(hubbub, database, tmp_path):
    posts = generate_posts(9)
    for number, name in enumerate(["X v2, pages", "twarc-csv", "xlsx", "snscrape"]):
        (tmp_path / str(number)).write_bytes(FORMAT_WRITERS[name].write(posts))
    piped = encode_v1_lines(posts).decode() + '{"cut'
    process = hubbub("replay", tmp_path, "-", "--as", "Nimbus", "--model", "fast", input=piped)
    assert "standard input, line 10: the record is cut off" in process.stderr
    segments = execute_sql(database, "SELECT segment, posts FROM sentiment_by_segment")
    assert dict(segments) == {"regular": 1, "opinion_leader": 7, "professional": 1}
    stored = execute_sql(database, "SELECT text FROM mentions ORDER BY post_id")
    assert stored == [(post.text,) for post in posts]


def test_rejections_are_summarized(hubbub):
    piped = encode_v1_lines(generate_posts(1)).decode() + '{"junk": 1}\n' * 500
    process = hubbub("replay", "-", "--as", "Nimbus", "--model", "fast", input=piped)
    *examples, summary = process.stderr.splitlines()
    assert [line.startswith("Rejected") for line in examples] == [True] * 10
    assert summary.endswith("500 rejected (the first 10 are listed above).")


def test_replay_reports_mapping_and_applies_language(hubbub, database):
    arguments = ("replay", "-", "--model", "fast", "--lang", "de", "--keyword")
    stderr = hubbub(*arguments, "Nimbus", input=TABLE).stderr
    assert "Columns of standard input: text=Body, date=published\n" in stderr
    assert "column 'Fans' may hold the followers" in stderr
    assert "use --column followers=NAME" in stderr
    assert "None of the" not in stderr
    assert execute_sql(database, "SELECT lang FROM mentions") == [("de",)]
    assert "None of the 1 posts matched" in hubbub(*arguments, "Cirrus", input=TABLE).stderr


def test_error_names_the_flag_that_fixes_it(hubbub):
    process = hubbub("replay", "-", "--dry-run", input="date,text\n01/02/2026,hi\n", check=False)
    assert process.returncode != 0
    assert "with --date-order dmy or --date-order mdy." in process.stderr


def test_dry_run_prints_preview_without_a_database(hubbub):
    hubbub.env["HUBBUB_DATABASE_URL"] = "postgresql://127.0.0.1:9/unreachable"
    process = hubbub("replay", "-", "--dry-run", "--column", "followers=Fans", input=TABLE)
    mapping, _, heading, details, text = process.stdout.splitlines()
    assert mapping == "Columns of standard input: text=Body, date=published, followers=Fans"
    assert heading.startswith("2026-03-06 12:00:00 UTC  unknown  content-")
    assert (details, text) == ("  followers=7", "  Nimbus  [31mwar toll")
