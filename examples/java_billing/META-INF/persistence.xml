<?xml version="1.0" encoding="UTF-8"?>
<persistence xmlns="http://java.sun.com/xml/ns/persistence" version="2.0">
  <persistence-unit name="billing">
    <class>Invoice</class>
    <properties>
      <property name="javax.persistence.jdbc.driver" value="org.postgresql.Driver"/>
      <property name="hibernate.dialect" value="org.hibernate.dialect.PostgreSQLDialect"/>
      <!-- Otherwise Hibernate asks for the currval of a sequence that does not exist. -->
      <property name="hibernate.jdbc.use_get_generated_keys" value="true"/>
    </properties>
  </persistence-unit>
</persistence>
