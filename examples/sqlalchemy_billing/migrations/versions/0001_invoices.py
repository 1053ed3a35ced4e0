"""Creates the invoices, and attaches their number to a gapless generator."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute("CREATE EXTENSION segid")
    op.execute(
        "SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true, scoped => true)"
    )
    op.create_table(
        "invoices",
        sa.Column("id", sa.BigInteger, primary_key=True, server_default=sa.text("snowflake_id()")),
        sa.Column(
            "order_no",
            sa.Text,
            nullable=False,
            unique=True,
            server_default=sa.text("next_business_id('BL'::text)"),
        ),
        sa.Column("invoice_no", sa.Text, nullable=False),
        sa.Column("ref", sa.Text, nullable=False, unique=True),
        sa.Column("tenant_id", sa.Integer, nullable=False),
        sa.Column("total", sa.Integer, nullable=False),
        sa.UniqueConstraint("tenant_id", "invoice_no"),
    )
    op.execute("SELECT segid.attach('invoice', 'invoices', 'invoice_no', '{tenant_id}')")


def downgrade() -> None:
    op.drop_table("invoices")
    op.execute("DROP EXTENSION segid")
