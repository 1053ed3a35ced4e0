from django.db import models
from django.db.models import Func, Value


class Invoice(models.Model):
    id = models.BigIntegerField(primary_key=True, db_default=Func(function="snowflake_id"))
    order_no = models.TextField(
        unique=True, db_default=Func(Value("BL"), function="next_business_id")
    )
    # The column is attached. An empty db_default has Django read the number back.
    invoice_no = models.TextField(blank=True, db_default="")
    ref = models.TextField(unique=True)
    tenant_id = models.IntegerField()
    total = models.PositiveIntegerField()

    class Meta:
        db_table = "invoices"
        constraints = [
            models.UniqueConstraint(fields=["tenant_id", "invoice_no"], name="one_of_each_number")
        ]
