"""Numbers for rows that a prune can delete. Folders, runs and label files cite them, so none is reused."""

from sqlalchemy import Connection, Table, delete, func, insert, select

from latent_store.schema import counters


def last_id(connection: Connection, table: Table) -> int:
    """The highest that the table has ever had."""
    present = select(func.max(table.c.id)).scalar_subquery()
    deleted = select(counters.c.value).filter_by(name=_counter(table)).scalar_subquery()
    return max(number or 0 for number in connection.execute(select(present, deleted)).one())


def remember_last_id(connection: Connection, table: Table) -> None:
    """Call it before deleting rows."""
    last = last_id(connection, table)
    connection.execute(delete(counters).filter_by(name=_counter(table)))
    connection.execute(insert(counters).values(name=_counter(table), value=last))


def _counter(table: Table) -> str:
    return f"last_of_{table.name}"
