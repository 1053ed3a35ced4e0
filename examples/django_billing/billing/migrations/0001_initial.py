from django.contrib.postgres.operations import CreateExtension
from django.db import migrations, models
from django.db.models import Func, Value


class Migration(migrations.Migration):
    initial = True

    operations = [
        CreateExtension("segid"),
        migrations.CreateModel(
            name="Invoice",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        primary_key=True, serialize=False, db_default=Func(function="snowflake_id")
                    ),
                ),
                (
                    "order_no",
                    models.TextField(
                        unique=True, db_default=Func(Value("BL"), function="next_business_id")
                    ),
                ),
                ("ref", models.TextField(unique=True)),
                ("tenant_id", models.IntegerField()),
                ("total", models.PositiveIntegerField()),
            ],
            options={"db_table": "invoices"},
        ),
    ]
