//! Settings of scopes and changes of series, on a hub's members.

use std::thread;

use segid_tests::{Session, assert_no_duplicates, wait_until};

use crate::fleet::{self, member};

const CREATE: &str =
    "SELECT segid.create_generator('n', 'N{YYYYMM}-{seq}', 'month', scoped => true, step => 5)";

/// Draws until the member has used up what it held, and shows IDs with this prefix.
fn draw_until(session: &mut Session, scope: &str, prefix: &str) -> Vec<String> {
    let mut ids = vec![];
    wait_until("the member follows", || {
        ids.push(session.text(&format!("SELECT next_business_id('n', '{scope}')")));
        ids.last().unwrap().starts_with(prefix)
    });
    ids
}

#[test]
fn a_member_draws_under_each_scopes_settings_and_follows_their_changes() {
    let hub = fleet::hub();
    let (mut on_hub, mut session) = (hub.database().connect(), member(&hub, 1).connect());
    on_hub.run(CREATE);
    on_hub.run("SELECT segid.alter_scope('n', 'a', 'A-{seq}', 'never', start => 100)");
    let both = "SELECT segid.peek('n', 'a'), next_business_id('n', 'a'), segid.is_valid('n', 'A-100', 'a')";
    assert_eq!(session.text(both), "A-100|A-100|t");
    assert!(session.text("SELECT next_business_id('n', 'b')").ends_with("-1"));
    assert_eq!(session.error("SELECT segid.alter_scope('n', 'a', start => 1)").code, "55000");

    on_hub.run("SELECT segid.alter_scope('n', 'a', 'B-{seq}')");
    draw_until(&mut session, "a", "B-");
    on_hub.run("SELECT segid.alter_generator('n', step => 6)");
    draw_until(&mut session, "b", "N");
    let ids: Vec<String> = session.column(
        "SELECT next_business_id('n', unnest('{b,a}'::text[])) FROM generate_series(1, 200)",
    );
    assert!(ids.chunks(2).all(|pair| pair[0].starts_with('N') && pair[1].starts_with("B-")));
    on_hub.run("SELECT segid.drop_scope('n', 'a')");
    draw_until(&mut session, "a", "N");
}

#[test]
fn a_longer_reset_repeats_nothing_that_a_member_holds_and_a_restart_is_refused() {
    let hub = fleet::hub();
    let mut sessions = [hub.database().connect(), member(&hub, 1).connect()];
    sessions[0].run(CREATE);
    let draws = |date: &str| {
        format!("SELECT next_business_id('n', 'a', '2024-{date}') FROM generate_series(1, 3)")
    };
    let mut ids: Vec<String> = vec![];
    let mut draw_everywhere = |sessions: &mut [Session; 2]| {
        for (session, date) in
            [0, 1].into_iter().flat_map(|s| [(s, "01-05"), (s, "04-05"), (s, "04-06")])
        {
            ids.extend(sessions[session].column::<String>(&draws(date)));
        }
    };
    draw_everywhere(&mut sessions);
    sessions[0].run("SELECT segid.alter_generator('n', reset => 'year')");
    (0..20).for_each(|_| draw_everywhere(&mut sessions));
    assert_no_duplicates(ids);
    let error =
        sessions[0].error("SELECT segid.alter_generator('n', 'M{YY}-{seq}', restart => true)");
    assert!(error.code == "55000" && error.message.contains("members"), "{error}");
}

#[test]
fn a_scope_keeps_its_own_format_on_a_member_while_the_generator_changes_under_its_draws() {
    let hub = fleet::hub();
    let (database, mut on_hub) = (member(&hub, 1), hub.database().connect());
    on_hub.run("SELECT segid.create_generator('n', 'N0-{seq}', scoped => true, step => 1)");
    on_hub.run("SELECT next_business_id('n', 'a'), next_business_id('n', 'b')");
    on_hub.run("SELECT segid.alter_scope('n', 'a', 'A-{seq}')");
    database.concurrently(4, |client, session| {
        let mut on_hub = hub.database().connect();
        for round in 1..40 {
            if client == 0 {
                on_hub.run(&format!("SELECT segid.alter_generator('n', 'N{round}-{{seq}}')"));
                session.run(&format!("SELECT next_business_id('n', 'new{round}')"));
            } else {
                let ids: Vec<String> =
                    session.column("SELECT next_business_id('n', 'a') FROM generate_series(1, 20)");
                assert!(ids.iter().all(|id| id.starts_with("A-")), "{ids:?}");
            }
        }
    });
}

#[test]
fn a_refill_that_outlives_the_members_copy_of_its_settings_keeps_the_format_and_skips_nothing() {
    let hub = fleet::own_hub();
    let (database, mut on_hub) = (member(&hub, 1), hub.database().connect());
    on_hub.run(CREATE);
    on_hub.run("SELECT segid.alter_scope('n', 'a', 'A{YYYYMM}-{seq}')");
    let mut session = database.connect();
    assert_eq!(session.text("SELECT next_business_id('n', 'a', '2024-01-05')"), "A202401-1");
    on_hub.run("SELECT segid.alter_generator('n', 'M{YYYYMM}-{seq}')");

    // The first draw has the member fetch the new generator, and so drop its copies of all
    // settings. By then the second has asked for a segment under its copy.
    thread::scope(|threads| {
        let draws = hub.cluster().while_frozen(|| {
            ["b", "a"].map(|scope| {
                let mut drawing = database.connect();
                let pid = drawing.pid();
                let sql = format!("SELECT next_business_id('n', '{scope}', '2024-02-05')");
                let draw = threads.spawn(move || drawing.text(&sql));
                session.wait_for(&format!(
                    "SELECT EXISTS (SELECT FROM pg_stat_activity
                                    WHERE pid = {pid} AND wait_event_type = 'Extension')
                        AND EXISTS (SELECT FROM pg_locks WHERE relation = 'segid.hub'::regclass)"
                ));
                draw
            })
        });
        assert_eq!(draws.map(|draw| draw.join().unwrap()), ["M202402-1", "A202402-1"]);
    });
}
