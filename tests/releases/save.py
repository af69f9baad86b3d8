"""python -m tests.releases.save: saves what this version stores, for the upgrade tests.

Run it once for each release, with pg_dump on the PATH. Never change an earlier release's directory.
"""

import gzip
import json
import subprocess
from importlib.metadata import version
from pathlib import Path

from devtools.command import Hubbub
from devtools.fault_injection import TRAINING_CSV
from devtools.postgres import create_accessible_directory, create_database, run_temporary_postgres
from devtools.support import build_post
from devtools.synthetic_archive import write_parts
from hubbub.posts import AccountRemoval, Batch, Mention, Removal
from hubbub.stream.kafka.envelope import encode_records
from tests.releases.test_public_surface import describe_surface

RELEASES_DIRECTORY = Path(__file__).parent
COMMANDS = [
    ["sql", "SELECT * FROM mentions ORDER BY post_id"],
    ["sql", "SELECT * FROM sentiment_hourly ORDER BY hour, segment"],
    ["report"],
    ["keywords"],
    ["alerts"],
]
BATCH = Batch(
    [
        Mention(build_post(1, "Nimbus: schön 😍", followers=600, lang="de"), "Nimbus", [(0, 6)]),
        Mention(build_post(2, is_repost=True, repost_of="1", revision=3), "Nimbus", [(0, 6)]),
        Mention(
            build_post(3, platform="bluesky", url="https://a.example", account_id="a"), "Other", []
        ),
    ],
    [Removal("x", "4"), Removal("x", "5", 2, ["Nimbus"], only_if_stored=True)],
    [AccountRemoval("bluesky", "b")],
)


def populate_database(hubbub, directory):
    parts, _ = write_parts(directory, 1500, 1)
    (labelled := directory / "labelled.csv").write_text(TRAINING_CSV)
    hubbub("model", "train", labelled, "--method", "logreg", "--lang", "en", "--name", "mine")
    hubbub("model", "use", "mine")
    hubbub("track", "Nimbus", "--query", "nimbus -cloud")
    hubbub("replay", *parts)
    drawn = [row["post_id"] for row in hubbub.read_rows("label", "Nimbus", "--sample", 120)]
    answers = (f"{id},{['negative', 'neutral', 'positive'][n % 3]}\n" for n, id in enumerate(drawn))
    (sheet := directory / "answers.csv").write_text("post_id,sentiment\n" + "".join(answers))
    hubbub("label", "Nimbus", "--import", sheet)
    [first] = hubbub.read_rows("sql", "SELECT min(post_id) FROM mentions")
    hubbub("correct", "Nimbus", first["min"], "negative")


def main():
    (release := RELEASES_DIRECTORY / version("hubbub")).mkdir()
    [record] = encode_records(BATCH, "fast", True, 10_000)
    (release / "record.msgpack").write_bytes(record)
    with run_temporary_postgres() as postgres, create_accessible_directory() as home:
        url = create_database(postgres)
        hubbub = Hubbub({"HUBBUB_HOME": str(home), "HUBBUB_DATABASE_URL": url}, home)
        populate_database(hubbub, home)
        answers = [[command, hubbub.read_rows(*command)] for command in COMMANDS]
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--rows-per-insert=1000", url])
        hubbub.env |= {"HUBBUB_HOME": str(home / "surface")}
        surface = describe_surface(hubbub, home)
        hubbub.kill_all()
    (release / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface)))
    # Lines that begin with a backslash are for psql.
    statements = b"".join(line for line in dump.splitlines(True) if not line.startswith(b"\\"))
    (release / "database.sql.gz").write_bytes(gzip.compress(statements, mtime=0))
    (release / "answers.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode(), mtime=0))


if __name__ == "__main__":
    main()
