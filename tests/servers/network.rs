//! A hub that is far away, or reached over TCP.

use std::fs;
use std::process::Command;
use std::time::Duration;

use segid_tests::hub::{Hub, move_away};
use segid_tests::{Cluster, CommandExt, as_server_user};

use crate::fleet::{self, JOIN, NEXT, member};

#[test]
fn draws_that_wait_for_a_distant_hub_share_its_requests_and_one_login() {
    let hub = fleet::hub();
    let database = member(&hub, 1);
    let _relay = move_away(&database, hub.cluster(), Duration::from_millis(10));
    hub.database().connect().run(
        "CREATE TABLE bumps AS SELECT pg_current_xact_id() AS request, 0 AS login WHERE false;
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             INSERT INTO public.bumps VALUES (pg_current_xact_id(), pg_backend_pid()); RETURN NULL;
         END $$;
         CREATE TRIGGER note AFTER INSERT ON segid.segments FOR EACH ROW EXECUTE FUNCTION note()",
    );
    database.concurrently(8, |client, session| {
        for scope in (0..10).map(|round| format!("{client}x{round}")) {
            let id = session.text(&format!("SELECT next_business_id('tenant', '{scope}')"));
            assert_eq!(id, format!("T{scope}-1"));
        }
    });
    database.connect().run(&format!("SELECT pg_sleep(0.3); {NEXT}"));
    let counts =
        "SELECT count(*), count(DISTINCT request::text) <= 41, count(DISTINCT login) FROM bumps";
    assert_eq!(hub.database().connect().text(counts), "81|t|1");
}

#[test]
fn a_member_reaches_its_hub_over_tcp_with_a_password_and_tls() {
    let hub = fleet::own_hub();
    let (cluster, role) = (hub.cluster(), Hub::ROLE);
    as_server_user(&mut Command::new("openssl"))
        .args(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"])
        .args(["-keyout", "server.key", "-out", "server.crt"])
        .current_dir(cluster.data_dir())
        .run();
    let rules = format!("local all all trust\nhostssl all {role} 127.0.0.1/32 scram-sha-256\n");
    fs::write(cluster.data_dir().join("pg_hba.conf"), rules).unwrap();
    cluster.set("ssl", "on");
    cluster.connect().run(&format!("ALTER ROLE {role} PASSWORD 'right'"));
    let port = cluster.listen_on_loopback();

    let server = Cluster::builder().setting("segid.node_id", 1).start();
    let mut session = server.create_database().connect_with("-c statement_timeout=60s");
    let (name, certificate) = (hub.database().name(), cluster.data_dir().join("server.crt"));
    session.run(&format!(
        "CREATE EXTENSION postgres_fdw;
         CREATE SERVER hub FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
             host 'localhost', hostaddr '127.0.0.1', port '{port}', dbname '{name}',
             sslmode 'verify-full', sslrootcert '{}');
         CREATE USER MAPPING FOR postgres SERVER hub OPTIONS (user '{role}', password 'wrong')",
        certificate.display()
    ));
    let refusal = session.error(JOIN);
    assert!(refusal.code == "08001" && refusal.to_string().contains("password"), "{refusal}");
    session.run("ALTER USER MAPPING FOR postgres SERVER hub OPTIONS (SET password 'right')");
    session.run(JOIN);
    assert_eq!(fleet::plain(&mut session, 30_000), Vec::from_iter(1..=30_000));
    let encrypted = format!(
        "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = '{role}'"
    );
    assert!(cluster.connect().one::<bool>(&encrypted));

    let new_scope = "SELECT next_business_id('tenant', 'a')";
    cluster.while_frozen(|| {
        assert_eq!(
            session.error(&format!("SET statement_timeout = 300; {new_scope}")).code,
            "57014"
        );
        server.stop();
    });
}

#[test]
fn a_bump_that_fails_on_the_hub_does_not_undo_the_others_of_its_request() {
    let hub = fleet::hub();
    let database = member(&hub, 1);
    let _relay = move_away(&database, hub.cluster(), Duration::from_millis(10));
    hub.database().connect().run("ALTER TABLE segid.segments ADD CHECK (scope NOT LIKE '0x%')");
    database.concurrently(4, |client, session| {
        for scope in (0..5).map(|round| format!("{client}x{round}")) {
            let drawn = session.try_one(&format!("SELECT next_business_id('tenant', '{scope}')"));
            let expected =
                if client == 0 { Err("23514".into()) } else { Ok(format!("T{scope}-1")) };
            assert_eq!(drawn.map_err(|error| error.code), expected);
        }
    });
}
