"""Orders numbered by segid, through SQLAlchemy. Connects as the PG* environment variables say."""

from sqlalchemy import BigInteger, FetchedValue, Text, create_engine, insert, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"

    id: Mapped[int] = mapped_column(
        BigInteger, primary_key=True, server_default=text("snowflake_id()")
    )
    no: Mapped[str] = mapped_column(
        Text, unique=True, server_default=text("next_business_id('BL')")
    )
    # The column is attached. FetchedValue has SQLAlchemy read the number back.
    invoice_no: Mapped[str] = mapped_column(Text, unique=True, server_default=FetchedValue())
    item: Mapped[str]


def main() -> None:
    engine = create_engine("postgresql+psycopg://")
    with engine.begin() as connection:
        connection.execute(text("CREATE EXTENSION IF NOT EXISTS segid"))
        Base.metadata.create_all(connection)
        connection.execute(
            text("SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true)")
        )
        connection.execute(text("SELECT segid.attach('invoice', 'orders', 'invoice_no')"))

    with Session(engine) as session, session.begin():
        # The flush reads all three IDs back with RETURNING.
        first = Order(item="item 0")
        session.add(first)
        session.flush()

        # A thousand rows go in each INSERT ... RETURNING.
        items = [{"item": f"item {n}"} for n in range(1, 2501)]
        rest = session.scalars(insert(Order).returning(Order), items)

        for order in [first, *rest]:
            print(order.id, order.no, order.invoice_no, order.item, sep="|")


if __name__ == "__main__":
    main()
