"""Attaches a new column to a gapless generator, and numbers the rows that exist."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("billing", "0001_initial")]

    operations = [
        migrations.RunSQL(
            "SELECT segid.create_generator('invoice', 'INV-{seq:5}', "
            "gapless => true, scoped => true)",
            reverse_sql="SELECT segid.drop_generator('invoice')",
        ),
        # The column cannot be unique until its rows are numbered.
        migrations.AddField(
            model_name="invoice",
            name="invoice_no",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.RunSQL(
            "SELECT segid.attach('invoice', 'invoices', 'invoice_no', '{tenant_id}', "
            "number_existing => true)",
            reverse_sql="SELECT segid.detach('invoices', 'invoice_no')",
        ),
        migrations.AddConstraint(
            model_name="invoice",
            constraint=models.UniqueConstraint(
                fields=["tenant_id", "invoice_no"], name="one_of_each_number"
            ),
        ),
    ]
