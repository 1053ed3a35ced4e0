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


class CommittedTests(TransactionTestCase):
    def test_saving_again_keeps_the_ids(self) -> None:
        order = Order.objects.create(item="tea")
        ids = (order.id, order.no, order.invoice_no)
        order.item = "coffee"
        order.save()
        self.assertEqual(Order.objects.values_list("id", "no", "invoice_no").get(), ids)
