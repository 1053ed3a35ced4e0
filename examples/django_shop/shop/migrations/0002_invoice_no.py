"""Attaches a new column to a gapless generator, and numbers the rows that exist."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]

    operations = [
        migrations.RunSQL(
            "SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true)",
            reverse_sql="SELECT segid.drop_generator('invoice')",
        ),
        # The column cannot be unique until its rows are numbered.
        migrations.AddField(
            model_name="order",
            name="invoice_no",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.RunSQL(
            "SELECT segid.attach('invoice', 'shop_order', 'invoice_no')",
            reverse_sql="SELECT segid.detach('shop_order', 'invoice_no')",
        ),
        # An UPDATE has no ORDER BY, so the loop numbers the oldest order first.
        migrations.RunSQL(
            """
            DO $$
            DECLARE
                next_id bigint;
            BEGIN
                FOR next_id IN SELECT id FROM shop_order ORDER BY id LOOP
                    UPDATE shop_order SET invoice_no = '' WHERE id = next_id;
                END LOOP;
            END $$
            """,
            reverse_sql=migrations.RunSQL.noop,
        ),
        migrations.AlterField(
            model_name="order",
            name="invoice_no",
            field=models.TextField(unique=True, blank=True, db_default=""),
        ),
    ]
