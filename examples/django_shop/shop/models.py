from django.db import models
from django.db.models import Func, Value


class Order(models.Model):
    id = models.BigIntegerField(primary_key=True, db_default=Func(function="snowflake_id"))
    no = models.TextField(unique=True, db_default=Func(Value("BL"), function="next_business_id"))
    # The column is attached. An empty db_default has Django read the number back.
    invoice_no = models.TextField(unique=True, blank=True, db_default="")
    item = models.TextField()
