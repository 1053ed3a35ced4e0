//! A hub and its member of an earlier release, one of which is upgraded before the other.

use segid_tests::hub::Hub;
use segid_tests::{Cluster, Database, assert_no_duplicates};

use super::with_release;
use crate::upgrade::fixtures::{RELEASES, Release};
use crate::upgrade::{install_new_library, update_extension};

const HUB_STATE: &str = "SELECT name, nonce FROM segid.generators ORDER BY 1;
                         SELECT name, scope, max_id FROM segid.segments ORDER BY 1, 2;
                         SELECT node, token, horizon FROM segid.members";

#[test]
#[ignore = "needs the earlier releases: make test-releases"]
fn a_member_that_is_behind_draws_only_what_it_holds_until_it_is_upgraded() {
    for release in RELEASES {
        let (hub, member, mut ids) = start_pair(release);
        let (mut session, next) = (member.connect(), "SELECT segid.next_id('held')");
        assert_eq!(session.one::<i64>(next), 1);
        upgrade(&hub);

        let held: Vec<i64> = session.column(&format!("{next} FROM generate_series(2, 1000)"));
        assert_eq!(held, Vec::from_iter(2..=1000));
        assert_refused(&hub, &member, "the member has an older version");

        upgrade(&member);
        assert_eq!(member.connect().one::<i64>(next), 1001);
        ids.extend(work_together(&hub, &member, 1));
        assert_no_duplicates(ids);
    }
}

#[test]
#[ignore = "needs the earlier releases: make test-releases"]
fn a_hub_that_is_behind_grants_nothing_until_it_is_upgraded() {
    for release in RELEASES {
        let (hub, member, mut ids) = start_pair(release);
        upgrade(&member);
        assert_refused(&hub, &member, "the hub has an older version");

        upgrade(&hub);
        ids.extend(work_together(&hub, &member, 1));
        assert_no_duplicates(ids);
    }
}

/// Returns a hub, its member, and the IDs that they have drawn.
fn start_pair(release: Release) -> (Database, Database, Vec<String>) {
    let [hub, member] = [0, 1].map(|node| {
        let builder = Cluster::builder().setting("segid.node_id", node);
        with_release(release, builder).start().create_database()
    });
    hub.connect().run(
        "SELECT segid.create_generator('plain', '{seq}');
         SELECT segid.create_generator('held', '{seq}', step => 1000);
         SELECT segid.create_generator('daily', 'D{YYYYMMDD}-{seq:7}', reset => 'day');
         SELECT segid.create_generator('scrambled', 'S{seq:7}', scramble => true);
         SELECT segid.create_generator('tenant', 'T{scope}-{seq}')",
    );
    Hub::open(&hub).admit(&member);
    let ids = work_together(&hub, &member, 0);
    (hub, member, ids)
}

fn upgrade(database: &Database) {
    install_new_library(database.cluster());
    update_extension(&mut database.connect());
}

/// Each kind of request fails, and leaves the hub as it was. A draw's error names the step.
fn assert_refused(hub: &Database, member: &Database, message: &str) {
    // The restart ends any refill that the hub has begun for itself.
    hub.cluster().restart();
    let before = hub.connect().text(HUB_STATE);
    for request in [
        "SELECT segid.next_id('held')",
        "SELECT next_business_id('tenant', 'new')",
        "SELECT next_business_id('NEW')",
    ] {
        let error = member.connect().error(request);
        assert!(error.code == "55000" && error.message.contains(message), "{request}: {error}");
        assert!(error.hint.contains("ALTER EXTENSION segid UPDATE"), "{request}: {error}");
        assert_eq!(hub.connect().text(HUB_STATE), before, "{request}");
    }
    // A hub of 0.1.0 gives no reply to this one, so the member cannot tell why it failed.
    assert_eq!(member.connect().error("SELECT segid.leave_hub()").code, "55000");
    assert_eq!(hub.connect().text(HUB_STATE), before);
}

/// Makes every kind of request, and returns the IDs that both servers drew.
fn work_together(hub: &Database, member: &Database, round: u32) -> Vec<String> {
    // The member has to fetch a new definition, have a new prefix created, and notice a change.
    hub.connect().run(&format!(
        "SELECT segid.create_generator('new{round}', 'N{round}-{{seq}}');
         SELECT segid.alter_generator('tenant', step => 40 + {round})"
    ));
    let draw = format!(
        "SELECT unnest(ARRAY[
             next_business_id('plain'), next_business_id('daily'), next_business_id('scrambled'),
             next_business_id('tenant', g % 2 + {round}), next_business_id('new{round}'),
             next_business_id('BL'), next_business_id('P{round}'), 'F' || snowflake_id()])
         FROM generate_series(1, 200) g"
    );
    let draw_on_both = || [member, hub].map(|database| database.connect().column(&draw)).concat();
    let before_leaving: Vec<String> = draw_on_both();

    let claimed = "SELECT node FROM segid.members WHERE token IS NOT NULL";
    assert!(member.connect().one::<bool>("SELECT segid.leave_hub()"));
    assert_eq!(hub.connect().text(claimed), "");
    assert!(member.connect().one::<bool>("SELECT segid.join_hub('hub')"));
    assert_eq!(hub.connect().text(claimed), "1");

    [before_leaving, draw_on_both()].concat()
}
