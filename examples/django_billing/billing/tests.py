from django.test import TestCase, TransactionTestCase

from shop.models import Order


class RolledBackTests(TestCase):
    def test_create_reads_the_ids_back(self) -> None:
        order = Order.objects.create(item="tea")
        self.assertRegex(order.no, r"^BL\d{20}$")
        self.assertEqual(Order.objects.get(id=order.id).no, order.no)

    def test_bulk_create_numbers_rows_in_order(self) -> None:
        orders = Order.objects.bulk_create(Order(item=str(n)) for n in range(500))
        # Django reads back every default but that of the primary key.
        stored = Order.objects.order_by("id").values_list("no", flat=True)
        self.assertEqual([order.no for order in orders], list(stored))
        self.assertEqual([o.invoice_no for o in orders], [f"INV-{n:05}" for n in range(1, 501)])


class InvoiceNumberTests(TestCase):
    """Each test starts at the first number, since a rollback also undoes a gapless counter."""

    def test_validation_uses_up_no_number(self) -> None:
        for expected in ["INV-00001", "INV-00002", "INV-00003"]:
            order = Order(item="tea")
            order.full_clean()
            order.save()
            self.assertEqual(order.invoice_no, expected)

    def test_saving_a_stale_object_keeps_the_number(self) -> None:
        order = Order.objects.create(item="tea")
        # Neither object knows the number: one sends DEFAULT for it, and the other ''.
        Order(id=order.id, no=order.no, item="cocoa").save(force_update=True)
        order.item, order.invoice_no = "coffee", ""
        order.save()
        order.refresh_from_db()
        self.assertEqual((order.item, order.invoice_no), ("coffee", "INV-00001"))
        self.assertEqual(Order.objects.create(item="milk").invoice_no, "INV-00002")

    def test_an_upsert_uses_numbers_only_for_new_rows(self) -> None:
        old = Order.objects.create(item="tea")
        Order.objects.bulk_create(
            [Order(no=old.no, item="coffee"), Order(item="milk")],
            update_conflicts=True,
            unique_fields=["no"],
            update_fields=["item", "invoice_no"],
        )
        stored = Order.objects.order_by("invoice_no").values_list("item", "invoice_no")
        self.assertEqual(list(stored), [("coffee", "INV-00001"), ("milk", "INV-00002")])


class CommittedTests(TransactionTestCase):
    def test_saving_again_keeps_the_ids(self) -> None:
        order = Order.objects.create(item="tea")
        ids = (order.id, order.no, order.invoice_no)
        order.item = "coffee"
        order.save()
        self.assertEqual(Order.objects.values_list("id", "no", "invoice_no").get(), ids)
