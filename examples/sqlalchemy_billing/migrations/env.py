from alembic import context

from models import Base, engine

with engine.connect() as connection:
    context.configure(
        connection,
        target_metadata=Base.metadata,
        compare_server_default=True,
        include_schemas=True,
        # Without this filter, include_schemas proposes to drop segid's own tables.
        include_name=lambda name, kind, _parents: (kind, name) != ("schema", "segid"),
    )
    with context.begin_transaction():
        context.run_migrations()
