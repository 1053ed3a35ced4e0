//! What members draw while all is well.

use segid_tests::{Cluster, assert_no_duplicates, concurrently};

use crate::fleet::{self, NEXT, Seen, granted, member, plain};

#[test]
fn servers_win_consecutive_segments_by_the_version_bump_on_the_hub() {
    let hub = fleet::hub();
    let mut members = [1, 2, 3].map(|node| member(&hub, node).connect());
    let mut on_hub = hub.database().connect();
    let version = "SELECT version FROM segid.segments WHERE name = 'plain'";

    assert_eq!(members[0].one::<i64>(NEXT), 1);
    let first_version: i64 = on_hub.one(version);
    assert_eq!(members[1].one::<i64>(NEXT), 10_001);
    assert_eq!(members[2].one::<i64>(NEXT), 20_001);
    assert_eq!((granted(&hub), on_hub.one(version)), (30_000, first_version + 2));
    assert_eq!(on_hub.one::<i64>(NEXT), 30_001);

    assert_eq!(plain(&mut members[0], 9_999), Vec::from_iter(2..=10_000));
    assert_eq!(members[0].one::<i64>(NEXT), 40_001);
    assert_eq!(members[0].one::<i64>("SELECT count(*) FROM segid.segments"), 0);
}

#[test]
fn a_hub_and_three_members_draw_every_kind_at_once_with_no_duplicate() {
    let hub = fleet::hub();
    let all = [hub.database().clone(), member(&hub, 1), member(&hub, 2), member(&hub, 3)];
    Seen::default().draw(&all, 2_500);
}

#[test]
fn values_rise_on_each_server_while_all_contend_for_one_row() {
    let hub = fleet::hub();
    hub.database().connect().run("SELECT segid.alter_generator('plain', step => 1)");
    let all = [hub.database().clone(), member(&hub, 1), member(&hub, 2), member(&hub, 3)];
    let drawn = concurrently(&all, |database| {
        let mut sessions = [database.connect(), database.connect()];
        Vec::from_iter((0..200).flat_map(|turn| plain(&mut sessions[turn % 2], 100)))
    });
    assert!(drawn.iter().all(|ids| ids.is_sorted()));
    assert_no_duplicates(drawn.concat());
}

#[test]
fn clocks_minutes_apart_give_no_duplicate_even_across_midnight() {
    let hub = fleet::hub();
    let times = ["2030-12-31 23:55:00", "2030-12-31 23:59:59", "2031-01-01 00:04:00"];
    let mut all = concurrently((1..).zip(times), |(node, time)| {
        hub.start_member(Cluster::builder().clock_at(time), node)
    });
    all.push(hub.database().clone());
    let mut seen = Seen::default();
    seen.draw(&all, 600);

    // The slow clocks now come to the seconds, and the day, that the fast one has used.
    all[..2].iter().for_each(|member| member.cluster().clock().set(times[2]));
    seen.draw(&all, 600);
    let days = "SELECT string_agg(period::text, ' ' ORDER BY period) FROM segid.segments
                WHERE name = 'daily' AND period BETWEEN '2030-12-31' AND '2031-01-01'";
    assert_eq!(hub.database().connect().text(days), "2030-12-31 2031-01-01");
}

#[test]
fn a_prefix_first_used_on_a_member_is_created_on_the_hub_and_shows_the_node() {
    let hub = fleet::hub();
    let members = [2, 3].map(|node| member(&hub, node));
    let mut session = members[0].connect();
    session.run("BEGIN");
    let id: String = session.one("SELECT next_business_id('BL')");
    session.run("ROLLBACK");
    assert_eq!((&id[..2], &id[16..]), ("BL", "020001"), "{id}");

    let format = "SELECT format FROM segid.generators WHERE name = 'BL'";
    assert_eq!(hub.database().connect().text(format), "{name}{YYYYMMDDHH24MISS}{node:2}{seq:4}");
    for (database, node) in [(&members[1], "03"), (hub.database(), "00")] {
        assert_eq!(&database.connect().text("SELECT next_business_id('BL')")[16..18], node);
    }
}

#[test]
fn a_member_finds_a_generator_that_was_created_after_it_joined() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    let draw = "SELECT next_business_id('late')";
    assert_eq!(session.error(draw).code, "42704");
    hub.database().connect().run("SELECT segid.create_generator('late', 'L-{seq}')");
    assert_eq!(session.text(draw), "L-1");
    assert_eq!(session.text("SELECT counter FROM segid.parse('late', 'L-1')"), "1");
}

#[test]
fn a_cycling_format_without_the_node_is_refused_among_several_servers() {
    let hub = fleet::hub();
    let mut on_hub = hub.database().connect();
    on_hub.run("SELECT segid.create_generator('OLD', '{name}{YYYYMMDDHH24MISS}{seq:6}')");
    on_hub.run("SELECT next_business_id('OLD'), next_business_id('BL')");
    let mut on_member = member(&hub, 1).connect();
    // The hub has a node ID, so its earlier prefix shows that.
    assert_eq!(on_member.text("SELECT node FROM segid.parse('BL', next_business_id('BL'))"), "1");
    let errors = [
        on_member.error("SELECT next_business_id('OLD')"),
        on_hub.error("SELECT segid.create_generator('new', '{YYYYMMDDHH24MISS}{seq:6}')"),
    ];
    for error in errors {
        assert!(error.code == "22023" && error.hint.contains("{node:N}"), "{error}");
    }
    on_hub.run("SELECT next_business_id('OLD')");
}

#[test]
fn ranges_reserved_on_members_overlap_nothing() {
    let hub = fleet::hub();
    let all = [hub.database().clone(), member(&hub, 1), member(&hub, 2)];
    let drawn = concurrently(&all, |database| {
        let mut session = database.connect();
        let reserve = "SELECT generate_series(first, last) FROM segid.reserve('plain', 25000)";
        [plain(&mut session, 10), session.column(reserve), plain(&mut session, 15_000)].concat()
    });
    assert!(drawn.iter().all(|ids| ids.len() == 40_010));
    assert_no_duplicates(drawn.concat());
}

#[test]
fn members_share_out_a_counter_to_its_very_end() {
    let hub = fleet::hub();
    let create = "SELECT segid.create_generator('short', '{seq:2}', overflow => 'error')";
    hub.database().connect().run(create);
    let mut drawn = concurrently([1, 2].map(|node| member(&hub, node)), |database| {
        let (mut session, mut ids) = (database.connect(), Vec::new());
        loop {
            match session.try_one::<String>("SELECT next_business_id('short')") {
                Ok(id) => ids.push(id),
                Err(error) => break (error.code == "2200H").then_some(ids).expect(&error.message),
            }
        }
    })
    .concat();
    drawn.sort();
    assert_eq!(drawn, Vec::from_iter((1..=99).map(|value| format!("{value:02}"))));
}

#[test]
fn a_reserve_that_is_refused_on_a_member_uses_up_nothing_on_the_hub() {
    let hub = fleet::hub();
    let mut on_hub = hub.database().connect();
    on_hub.run("SELECT segid.create_generator('n', '{seq:4}', start => 1000, overflow => 'error')");
    assert_eq!(member(&hub, 1).connect().error("SELECT segid.reserve('n', 10000)").code, "2200H");
    assert_eq!(on_hub.text("SELECT segid.next_id('n')"), "1000");
}
