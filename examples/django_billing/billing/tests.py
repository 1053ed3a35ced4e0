from django.db import connection
from django.test import TestCase, TransactionTestCase

from billing.models import Invoice


def create(ref: str) -> Invoice:
    return Invoice.objects.create(ref=ref, tenant_id=1, total=100)


class RolledBackTests(TestCase):
    """Each test starts at the first invoice number, since a rollback undoes a gapless counter."""

    def test_validation_uses_up_no_invoice_number(self) -> None:
        for expected in ["INV-00001", "INV-00002"]:
            invoice = Invoice(ref=expected, tenant_id=1, total=100)
            invoice.full_clean()
            invoice.save()
            self.assertEqual(invoice.invoice_no, expected)

    def test_saving_an_empty_number_keeps_the_stored_one(self) -> None:
        invoice = create("tea")
        invoice.invoice_no = ""
        invoice.save()
        invoice.refresh_from_db()
        self.assertEqual(invoice.invoice_no, "INV-00001")


class CommittedTests(TransactionTestCase):
    """Django empties the tables after each of these tests, but leaves the counters."""

    def setUp(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute("SELECT segid.drop_counter(name, scope, period) FROM segid.status")

    def test_one_invoice_gets_the_first_numbers(self) -> None:
        invoice = create("tea")
        self.assertEqual((invoice.invoice_no, invoice.order_no[-6:]), ("INV-00001", "000001"))

    def test_two_invoices_get_the_first_two_numbers(self) -> None:
        invoices = [create("tea"), create("milk")]
        self.assertEqual([each.invoice_no for each in invoices], ["INV-00001", "INV-00002"])
        self.assertEqual([each.order_no[-6:] for each in invoices], ["000001", "000002"])
