"""The billing program in SQLAlchemy. Run `alembic upgrade head` first."""

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from models import Invoice, engine


def show(*invoices: Invoice) -> None:
    for invoice in invoices:
        print(invoice.ref, invoice.id, invoice.order_no, invoice.invoice_no, sep="|")


def main() -> None:
    with Session(engine, expire_on_commit=False) as session:
        # Validate and insert.
        for ref, total in [("invalid", -1), ("first", 100)]:
            try:
                first = Invoice(ref=ref, tenant_id=1, total=total)
            except ValueError:
                print("refused", ref)
                continue
            session.add(first)
            session.commit()
            show(first)

        # Insert in bulk.
        bulk = [Invoice(ref=f"bulk-{n}", tenant_id=1 + n % 2, total=n) for n in range(200)]
        session.add_all(bulk)
        session.commit()
        show(*bulk)

        # Upsert an old row and a new one.
        rows = [{"ref": ref, "tenant_id": 1, "total": 150} for ref in ["bulk-0", "last"]]
        new = insert(Invoice).values(rows)
        upsert = new.on_conflict_do_update(
            index_elements=["ref"], set_={"total": new.excluded.total}
        )
        show(*session.scalars(upsert.returning(Invoice)))
        session.commit()

    # Save a stale object, which has not seen its number.
    with Session(engine) as session:
        stale = session.merge(Invoice(id=first.id, invoice_no=None, total=175))
        session.commit()
        show(stale)


if __name__ == "__main__":
    main()
