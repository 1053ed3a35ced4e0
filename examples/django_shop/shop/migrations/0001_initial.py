from django.contrib.postgres.operations import CreateExtension
from django.db import migrations, models
from django.db.models import Func, Value


class Migration(migrations.Migration):
    initial = True

    operations = [
        CreateExtension("segid"),
        migrations.CreateModel(
            name="Order",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        primary_key=True, serialize=False, db_default=Func(function="snowflake_id")
                    ),
                ),
                (
                    "no",
                    models.TextField(
                        unique=True, db_default=Func(Value("BL"), function="next_business_id")
                    ),
                ),
                ("item", models.TextField()),
            ],
        ),
    ]
