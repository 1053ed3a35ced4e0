//! A hub whose processes all halt, while its connections stay open.

use std::thread;

use segid_tests::hub::Hub;
use segid_tests::{Cluster, ClusterBuilder, Database};

use crate::fleet::{self, CREATE_PLAIN, JOIN, LEAVE, NEXT};

const PATIENT: &str = "-c statement_timeout=60s";
/// This is less than a worker's deadline, so a draw that had to wait for that would fail.
const IMPATIENT: &str = "-c statement_timeout=8s";
const NEW_SCOPE: &str = "SELECT next_business_id('tenant', gen_random_uuid())";

/// A member whose worker is connected to the hub.
fn connected_member(hub: &Hub, builder: ClusterBuilder) -> Database {
    let member = hub.start_member(builder, 1);
    member.connect().run(NEW_SCOPE);
    member
}

/// Leaves more jobs behind than the queue has room for.
fn abandon_jobs(member: &Database) {
    member.concurrently(10, |_, session| {
        session.run("SET statement_timeout = 10");
        (0..60).for_each(|_| assert_eq!(session.error(NEW_SCOPE).code, "57014"));
    });
}

#[test]
fn a_frozen_hub_holds_up_no_other_database_even_with_one_slot_for_both() {
    for slots in [8, 2] {
        let hub = fleet::own_hub();
        let member =
            connected_member(&hub, Cluster::builder().setting("max_worker_processes", slots));
        let mut neighbour = member.cluster().create_database().connect_with(IMPATIENT);
        neighbour.run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
        member.connect().run(NEW_SCOPE);
        hub.cluster().while_frozen(|| {
            abandon_jobs(&member);
            thread::scope(|scope| {
                let waiting = scope.spawn(|| member.connect_with(PATIENT).error(NEXT));
                while !waiting.is_finished() {
                    assert_eq!(neighbour.text(NEW_SCOPE), "1");
                    thread::sleep(std::time::Duration::from_millis(100));
                }
                assert_eq!(waiting.join().unwrap().code, "55P03");
            });
        });
        assert_eq!(member.connect_with(PATIENT).one::<i64>(NEXT) % 10_000, 1);
        let log = member.cluster().log();
        assert!(
            log.contains("the hub, which does not answer") && !log.contains("no refill worker")
        );
    }
}

#[test]
fn a_member_shuts_down_in_the_middle_of_a_request_to_a_frozen_hub() {
    let hub = fleet::own_hub();
    let member = connected_member(&hub, Cluster::builder());
    hub.cluster().while_frozen(|| {
        assert_eq!(member.connect_with("-c statement_timeout=300").error(NEXT).code, "57014");
        member.cluster().stop();
    });
    assert!(member.cluster().log().contains("database system is shut down"));
}

#[test]
fn a_join_a_leave_and_their_commits_give_up_on_a_frozen_hub() {
    let (hub, other) = (fleet::own_hub(), fleet::database_on(0));
    let applicants = [1, 2, 3].map(|node| fleet::applicant(&hub, node));
    let [mut joining, mut leaving, mut committing] = applicants.each_ref().map(|db| {
        let mut session = db.connect_with(PATIENT);
        // No timeout of the connection is to help.
        session.run("CREATE EXTENSION dblink; ALTER SERVER hub OPTIONS (connect_timeout '0')");
        session
    });
    leaving.run(JOIN);
    leaving.run("SELECT FROM segid.hub");
    committing.run(&format!("BEGIN; {JOIN}"));
    let calls = [(&mut joining, JOIN), (&mut leaving, LEAVE), (&mut committing, "COMMIT")];
    let codes = hub.cluster().while_frozen(|| {
        segid_tests::concurrently(calls, |(s, sql)| {
            s.run(&format!("SELECT dblink_connect('other', '{}')", other.conninfo()));
            let code = s.error(sql).code;
            s.run("SELECT dblink_exec('other', 'RESET ALL')");
            code
        })
    });
    assert_eq!(codes, ["55P03", "55P03", "08006"]);
    assert!(joining.one::<bool>(JOIN) && leaving.one::<bool>(LEAVE));
    leaving.run(&CREATE_PLAIN.replace("plain", "own"));
}

#[test]
fn a_leave_gives_up_on_a_frozen_hub_that_its_transaction_has_queried() {
    let hub = fleet::own_hub();
    let mut session = fleet::member(&hub, 1).connect_with(PATIENT);
    session.run("BEGIN; SELECT FROM segid.hub");
    assert_eq!(hub.cluster().while_frozen(|| session.error(LEAVE)).code, "55P03");
}
