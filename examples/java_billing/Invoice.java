import javax.persistence.Column;
import javax.persistence.Entity;
import javax.persistence.GeneratedValue;
import javax.persistence.GenerationType;
import javax.persistence.Id;
import javax.persistence.PrePersist;
import javax.persistence.Table;
import org.hibernate.annotations.Generated;
import org.hibernate.annotations.GenerationTime;

@Entity
@Table(name = "invoices")
public class Invoice {
    // IDENTITY leaves the key out of the INSERT, and reads it back with getGeneratedKeys.
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    // Without these annotations JPA sends NULL, which overrides the default.
    @Generated(GenerationTime.INSERT)
    @Column(name = "order_no", insertable = false, updatable = false)
    String orderNo;

    // The column is attached.
    @Generated(GenerationTime.INSERT)
    @Column(name = "invoice_no", insertable = false, updatable = false)
    String invoiceNo;

    String ref;

    @Column(name = "tenant_id")
    int tenantId;

    int total;

    protected Invoice() {}

    Invoice(String ref, int tenantId, int total) {
        this.ref = ref;
        this.tenantId = tenantId;
        this.total = total;
    }

    @PrePersist
    void validate() {
        if (total < 0) {
            throw new IllegalArgumentException("the total is negative");
        }
    }
}
