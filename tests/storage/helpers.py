from devtools.support import execute_sql, store_labeled_posts


def store_posts(database, *posts, **options):
    return store_labeled_posts(database, [(post, "neutral") for post in posts], **options)


def list_post_ids(database, view="mentions"):
    return [id for (id,) in execute_sql(database, f"SELECT post_id FROM {view} ORDER BY post_id")]


def delete_all_posts(database):
    tables = ("stored_mentions", "removed_posts", "post_versions")
    execute_sql(database, "; ".join(f"DELETE FROM {table}" for table in tables))
