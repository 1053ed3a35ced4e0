import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

/** The billing program in JDBC. Load schema.sql first, and give a JDBC URL as the argument. */
public class JdbcBill {
    private static final String INSERT = "INSERT INTO invoices (ref, tenant_id, total) VALUES (?, ?, ?)";
    private static final String UPSERT = INSERT + " ON CONFLICT (ref) DO UPDATE SET total = excluded.total";
    private static final String UPDATE = "UPDATE invoices SET invoice_no = ?, total = ? WHERE ref = ?";
    private static final String CHECK_VIOLATION = "23514";

    /** The driver adds a RETURNING clause with these columns, and getGeneratedKeys has its rows. */
    private static final String[] RETURNED = {"ref", "id", "order_no", "invoice_no"};

    public static void main(String[] args) throws SQLException {
        try (Connection db = DriverManager.getConnection(args[0]);
                PreparedStatement insert = db.prepareStatement(INSERT, RETURNED);
                PreparedStatement upsert = db.prepareStatement(UPSERT, RETURNED);
                PreparedStatement update = db.prepareStatement(UPDATE, RETURNED)) {
            // Validate and insert. Here it is the table's constraint that validates.
            insertOne(insert, "invalid", -1);
            insertOne(insert, "first", 100);

            // Insert in bulk.
            db.setAutoCommit(false);
            for (int n = 0; n < 200; n++) {
                bind(insert, "bulk-" + n, 1 + n % 2, n).addBatch();
            }
            insert.executeBatch();
            show(insert);

            // Upsert an old row and a new one.
            bind(upsert, "bulk-0", 1, 150).addBatch();
            bind(upsert, "last", 1, 150).addBatch();
            upsert.executeBatch();
            show(upsert);

            // Save a stale object, which has not seen its number.
            update.setString(1, null);
            update.setInt(2, 175);
            update.setString(3, "first");
            update.executeUpdate();
            show(update);
            db.commit();
        }
    }

    private static void insertOne(PreparedStatement insert, String ref, int total) throws SQLException {
        try {
            bind(insert, ref, 1, total).executeUpdate();
            show(insert);
        } catch (SQLException error) {
            if (!CHECK_VIOLATION.equals(error.getSQLState())) {
                throw error;
            }
            System.out.println("refused " + ref);
        }
    }

    private static PreparedStatement bind(PreparedStatement statement, String ref, int tenantId, int total)
            throws SQLException {
        statement.setString(1, ref);
        statement.setInt(2, tenantId);
        statement.setInt(3, total);
        return statement;
    }

    private static void show(PreparedStatement statement) throws SQLException {
        try (ResultSet row = statement.getGeneratedKeys()) {
            while (row.next()) {
                System.out.println(row.getString("ref") + "|" + row.getLong("id") + "|"
                        + row.getString("order_no") + "|" + row.getString("invoice_no"));
            }
        }
    }
}
