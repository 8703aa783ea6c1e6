"""Join two databases, for a user who has work both in the cache folder and in the data folder."""

import sqlite3

from cot_core.store.codec import digest

SET_ASIDE = "+"  # after a session's id, it marks a second state of that session, which joins the first when it loads
_NEVER = 1e18


def add_rows_of_other(database: sqlite3.Connection) -> None:
    """From the database that is attached as `other`. Of a run that both have, the one with more answers stays."""
    database.execute("PRAGMA defer_foreign_keys = ON")
    database.execute(
        "DELETE FROM main.runs AS own WHERE answered < (SELECT answered FROM other.runs WHERE id = own.id)"
    )
    query = "SELECT * FROM other.results WHERE run NOT IN (SELECT id FROM main.runs) ORDER BY rowid"
    database.execute(f"INSERT INTO main.results {query}")
    query = "SELECT id, second.record FROM other.sessions AS second JOIN main.sessions AS own USING (id)"
    # A visitor's session on a shared lab lasts only hours.
    for owner, record in database.execute(f"{query} WHERE id = 'local' AND second.record != own.record").fetchall():
        holder = f"{owner}{SET_ASIDE}{digest(record.encode())}"
        database.execute("INSERT OR IGNORE INTO main.sessions VALUES (?, ?, ?)", (holder, _NEVER, record))
        statement = "INSERT OR IGNORE INTO main.uses SELECT ?, digest FROM other.uses WHERE holder = ?"
        database.execute(statement, (holder, owner))
    query = "SELECT name FROM other.sqlite_master WHERE type = 'table' AND name != 'results'"
    for (table,) in database.execute(query).fetchall():
        has_key = any(column[5] for column in database.execute(f"PRAGMA main.table_info({table})"))
        if has_key or not database.execute(f"SELECT 1 FROM main.{table}").fetchone():
            database.execute(f"INSERT OR IGNORE INTO main.{table} SELECT * FROM other.{table}")
