from django.core.exceptions import ValidationError
from django.core.management import BaseCommand

from billing.models import Invoice


def show(*invoices: Invoice) -> None:
    for invoice in invoices:
        print(invoice.ref, invoice.id, invoice.order_no, invoice.invoice_no, sep="|")


class Command(BaseCommand):
    help = "The billing program in Django. Run `migrate` first."

    def handle(self, *args: object, **options: object) -> None:
        # Validate and insert.
        for ref, total in [("invalid", -1), ("first", 100)]:
            first = Invoice(ref=ref, tenant_id=1, total=total)
            try:
                first.full_clean(exclude=["id", "order_no"])
            except ValidationError:
                print("refused", ref)
                continue
            first.save()
            show(first)

        # Insert in bulk. Django 5.2 reads back every default but that of the primary key.
        Invoice.objects.bulk_create(
            Invoice(ref=f"bulk-{n}", tenant_id=1 + n % 2, total=n) for n in range(200)
        )
        show(*Invoice.objects.filter(ref__startswith="bulk-").order_by("id"))

        # Upsert an old row and a new one.
        Invoice.objects.bulk_create(
            [Invoice(ref=ref, tenant_id=1, total=150) for ref in ["bulk-0", "last"]],
            update_conflicts=True,
            unique_fields=["ref"],
            update_fields=["total", "invoice_no"],
        )
        show(*Invoice.objects.filter(ref__in=["bulk-0", "last"]).order_by("id"))

        # Save a stale object, which has not seen its number.
        stale = Invoice(id=first.id, order_no=first.order_no, ref="first", tenant_id=1, total=175)
        stale.save(force_update=True)
        stale.refresh_from_db()
        show(stale)
