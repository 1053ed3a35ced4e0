import java.util.List;
import java.util.Map;
import javax.persistence.EntityManager;
import javax.persistence.EntityManagerFactory;
import javax.persistence.Persistence;

/** The billing program in JPA, on Hibernate. Load schema.sql first, and give a JDBC URL as the argument. */
public class HibernateBill {
    private static final String UPSERT = "INSERT INTO invoices (ref, tenant_id, total)"
            + " VALUES ('bulk-0', 1, 150), ('last', 1, 150)"
            + " ON CONFLICT (ref) DO UPDATE SET total = excluded.total RETURNING *";

    public static void main(String[] args) {
        EntityManagerFactory factory =
                Persistence.createEntityManagerFactory("billing", Map.of("javax.persistence.jdbc.url", args[0]));
        EntityManager db = factory.createEntityManager();

        // Validate and insert. A refusal dooms its transaction, so each invoice has its own.
        Invoice first = new Invoice("first", 1, 100);
        for (Invoice invoice : List.of(new Invoice("invalid", 1, -1), first)) {
            db.getTransaction().begin();
            try {
                db.persist(invoice);
                db.getTransaction().commit();
                show(invoice);
            } catch (IllegalArgumentException refusal) {
                db.getTransaction().rollback();
                System.out.println("refused " + invoice.ref);
            }
        }

        // Insert in bulk. With an IDENTITY key, Hibernate inserts each row as it is persisted.
        db.getTransaction().begin();
        for (int n = 0; n < 200; n++) {
            Invoice invoice = new Invoice("bulk-" + n, 1 + n % 2, n);
            db.persist(invoice);
            show(invoice);
        }

        // Upsert an old row and a new one. JPA has no upsert of its own.
        db.clear();
        for (Object invoice : db.createNativeQuery(UPSERT, Invoice.class).getResultList()) {
            show((Invoice) invoice);
        }

        // Save a stale object, which has not seen its number.
        first.invoiceNo = null;
        first.total = 175;
        Invoice saved = db.merge(first);
        db.flush();
        db.refresh(saved);
        show(saved);

        db.getTransaction().commit();
        db.close();
        factory.close();
    }

    private static void show(Invoice invoice) {
        System.out.println(invoice.ref + "|" + invoice.id + "|" + invoice.orderNo + "|" + invoice.invoiceNo);
    }
}
