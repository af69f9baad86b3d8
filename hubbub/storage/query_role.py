"""The unprivileged role that runs a user's own SQL.

`SET ROLE` would not confine a query, which can call set_config('role', 'none'). Postgres forbids
that inside a SECURITY DEFINER function, so the query runs in one that the role owns. This needs no
second login, and so works with any authentication method and behind a connection pooler.
"""

from sqlalchemy import Connection, text

from hubbub.errors import ConfigurationError

PUBLIC_VIEWS = (
    *("mentions", "excluded_mentions", "mention_themes", "alert_history"),
    *("sentiment_by_segment", "sentiment_hourly", "sentiment_estimates"),
)
# An allow-list, because the schema may also hold credentials and another program's tables.
READABLE_RELATIONS = (
    *PUBLIC_VIEWS,
    *("keywords", "project_keywords", "muted_authors", "mention_rows", "stored_mentions"),
    *("totals", "totals_by_hour", "totals_by_day", "alert_rows", "set_aside", "workers"),
    *("removed_posts", "removed_accounts", "post_versions", "models", "selected_models"),
    *("label_samples", "label_draws", "label_questions", "hubbub_version"),
    *("live_sources", "live_cursors", "live_coverage", "live_spending"),
)

# Opens the cursor on the first call. Each call runs the query as far as the next page and
# materializes that page, so that the caller, who has more privileges, fetches only stored values.
LOAD_PAGE_BODY = """
DECLARE
    result pg_catalog.refcursor := 'result';
    page pg_catalog.refcursor := 'page';
BEGIN
    IF current_setting('hubbub.query') <> '' THEN
        OPEN result NO SCROLL FOR EXECUTE current_setting('hubbub.query');
    END IF;
    OPEN page NO SCROLL FOR EXECUTE 'FETCH 5000 FROM result';
    MOVE FORWARD 0 FROM page;
    PERFORM pg_catalog.set_config('hubbub.query', '', true);
END"""
# pg_restore --no-owner --no-privileges gives the function to the restoring user, and lets everyone
# call it. Until it is repaired, it must not run queries with that user's privileges.
FUNCTION_BODY = f"""
BEGIN
    IF NOT pg_catalog.starts_with(current_user::pg_catalog.text, 'hubbub_query_') THEN
        RAISE insufficient_privilege;
    END IF;
    {LOAD_PAGE_BODY};
END"""

# Roles are shared by a cluster's databases, so the name depends on the user who manages the role.
INSPECT = """
WITH names AS (
    SELECT 'hubbub_query_' || left(md5(current_user), 8) AS role,
        quote_ident(current_schema()) AS schema
), relations AS (
    SELECT oid FROM pg_class, names WHERE relnamespace = to_regnamespace(schema)
        AND relname = ANY(:relations)
)
SELECT role, schema, to_regrole(role) IS NOT NULL AS role_exists,
    ARRAY(SELECT oid::regclass::text FROM relations) AS relations,
    (SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user) AS can_create,
    EXISTS (
        SELECT FROM pg_roles WHERE pg_has_role(oid, 'MEMBER') AND (
            rolsuper OR rolreplication OR rolname ~ '^pg_(read|write|execute)_server_')
    ) AS is_privileged,
    EXISTS (
        SELECT FROM pg_proc
        WHERE oid = to_regprocedure(schema || '.load_query_page()') AND prosecdef
            AND proowner = to_regrole(role) AND prosrc = :body
            AND has_schema_privilege(proowner, pronamespace, 'USAGE')
            AND (SELECT bool_and(has_table_privilege(proowner, oid, 'SELECT')) FROM relations)
    ) AS is_ready
FROM names"""

# Another database of the cluster may create the role at the same time.
CREATE_ROLE = """
DO $$ BEGIN
    CREATE ROLE {role} NOLOGIN;
    GRANT {role} TO CURRENT_USER;
EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL;
END $$"""

CREATE_FUNCTION = """
SELECT pg_advisory_xact_lock(hashtext('hubbub migrations'));
CREATE OR REPLACE FUNCTION {schema}.load_query_page() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $body${body}$body$;
REVOKE ALL ON FUNCTION {schema}.load_query_page() FROM PUBLIC;
GRANT USAGE, CREATE ON SCHEMA {schema} TO {role};
ALTER FUNCTION {schema}.load_query_page() OWNER TO {role};
REVOKE CREATE ON SCHEMA {schema} FROM {role};
GRANT SELECT ON {relations} TO {role}"""


def prepare_page_loader(connection: Connection) -> str:
    """Create the role and its function if needed. Return the statement that loads a page.

    A user who cannot create roles, and has no privileges on the server, runs the query itself.
    """
    parameters = {"relations": list(READABLE_RELATIONS), "body": FUNCTION_BODY}
    state = connection.execute(text(INSPECT), parameters).one()
    if not state.can_create:
        if state.is_privileged:
            raise ConfigurationError(
                "The user in HUBBUB_DATABASE_URL can access the server's files or replication, but "
                "cannot create the read-only role for queries. Grant it CREATEROLE."
            )
        return f"DO $body${LOAD_PAGE_BODY}$body$"
    if not state.is_ready:
        names = {"role": state.role, "schema": state.schema, "body": FUNCTION_BODY}
        cursor = connection.connection.cursor()
        if not state.role_exists:
            cursor.execute(CREATE_ROLE.format(**names))
        cursor.execute(CREATE_FUNCTION.format(relations=", ".join(state.relations), **names))
    return f"SELECT {state.schema}.load_query_page()"
