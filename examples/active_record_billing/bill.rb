# The billing program in Active Record. Run `rake db:migrate` first.
require_relative "invoice"

SHOWN = %w[ref id order_no invoice_no].freeze

def show(invoices)
  invoices.each { |invoice| puts SHOWN.map { |column| invoice[column] }.join("|") }
end

# Validate and insert.
first = Invoice.new(ref: "first", tenant_id: 1, total: 100)
[Invoice.new(ref: "invalid", tenant_id: 1, total: -1), first].each do |invoice|
  invoice.save ? show([invoice]) : puts("refused #{invoice.ref}")
end

# Insert in bulk.
rows = Array.new(200) { |n| { ref: "bulk-#{n}", tenant_id: 1 + n % 2, total: n } }
show Invoice.insert_all!(rows, returning: SHOWN)

# Upsert an old row and a new one.
rows = %w[bulk-0 last].map { |ref| { ref: ref, tenant_id: 1, total: 150 } }
show Invoice.upsert_all(rows, unique_by: :ref, returning: SHOWN)

# Save a stale object, which has not seen its number.
first.update!(invoice_no: nil, total: 175)
show [first.reload]
