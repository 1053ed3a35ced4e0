class CreateInvoices < ActiveRecord::Migration[6.1]
  def up
    enable_extension "segid"
    execute "SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true, scoped => true)"
    create_table :invoices, id: :bigint, default: -> { "snowflake_id()" } do |t|
      t.text :order_no, null: false, default: -> { "next_business_id('BL')" }, index: { unique: true }
      t.text :invoice_no, null: false
      t.text :ref, null: false, index: { unique: true }
      t.integer :tenant_id, null: false
      t.integer :total, null: false
      t.index %i[tenant_id invoice_no], unique: true
    end
    execute "SELECT segid.attach('invoice', 'invoices', 'invoice_no', '{tenant_id}')"
  end

  def down
    drop_table :invoices
    disable_extension "segid"
  end
end
