"""Defines a generator, and numbers the rows that exist with it."""

from django.db import migrations, models
from django.db.models import Func, Value


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]

    operations = [
        migrations.RunSQL(
            "SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true)",
            reverse_sql="SELECT segid.drop_generator('invoice')",
        ),
        migrations.AddField(
            model_name="order",
            name="invoice_no",
            field=models.TextField(
                unique=True, db_default=Func(Value("invoice"), function="next_business_id")
            ),
        ),
    ]
