require "active_record"

# Connects as the PG* environment variables say.
ActiveRecord::Base.configurations = {
  "development" => { "adapter" => "postgresql", "database" => ENV.fetch("PGDATABASE") }
}
ActiveRecord::Base.establish_connection(:development)

class Invoice < ActiveRecord::Base
  validates :total, numericality: { greater_than_or_equal_to: 0 }
  # Active Record 6.1 reads back only the primary key.
  after_create :reload
end
