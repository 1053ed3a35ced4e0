"""Connects as the PG* environment variables say."""

from sqlalchemy import BigInteger, FetchedValue, Text, UniqueConstraint, create_engine, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, validates

engine = create_engine("postgresql+psycopg://")


class Base(DeclarativeBase):
    type_annotation_map = {str: Text}


class Invoice(Base):
    __tablename__ = "invoices"
    __table_args__ = (UniqueConstraint("tenant_id", "invoice_no"),)

    id: Mapped[int] = mapped_column(
        BigInteger, primary_key=True, server_default=text("snowflake_id()")
    )
    # Without ::text, Alembic draws two numbers to compare this default with the database's.
    order_no: Mapped[str] = mapped_column(
        unique=True, server_default=text("next_business_id('BL'::text)")
    )
    # The column is attached. FetchedValue creates no default, and has the number read back.
    invoice_no: Mapped[str] = mapped_column(server_default=FetchedValue())
    # A flush matches returned rows to objects by the sentinel, and so can send many at once.
    ref: Mapped[str] = mapped_column(unique=True, insert_sentinel=True)
    tenant_id: Mapped[int]
    total: Mapped[int]

    @validates("total")
    def check_total(self, _key: str, total: int) -> int:
        if total < 0:
            raise ValueError("the total is negative")
        return total
