//! Members honour each field and option of their hub's generators.

use segid_tests::assert_no_duplicates;

use crate::fleet::{self, member};

#[test]
fn members_show_pictures_date_fields_and_checks_as_their_hub_does() {
    let hub = fleet::hub();
    hub.database().connect().run(
        "SELECT segid.create_generator('n', '{FY}{FQ}/{RM}/{seq:@?#}{check:mod37_36}',
                reset => 'fiscal_year', fiscal_start_month => 4, fiscal_start_day => 6,
                day_starts => '04:00', scramble => true)",
    );
    let draw = "SELECT next_business_id('n', on_date => '2026-04-05') FROM generate_series(1, 300)";
    let databases = [member(&hub, 1), member(&hub, 2), hub.database().clone()];
    let ids = databases.each_ref().map(|db| db.connect().column::<String>(draw)).concat();
    assert_no_duplicates(&ids);
    assert!(ids.iter().all(|id| id.starts_with("20254/IV/")), "{ids:?}");
    let valid = "SELECT bool_and(segid.is_valid('n', id)) FROM unnest($1::text[]) id";
    for db in databases {
        let mut session = db.connect();
        assert!(session.client.query_one(valid, &[&ids]).unwrap().get::<_, bool>(0));
        let day_starts = "SELECT day_starts FROM segid.generators WHERE name = 'n'";
        assert_eq!(session.text(day_starts), "04:00:00");
    }
}

#[test]
fn a_member_stops_at_max_value_until_the_hub_raises_it() {
    let hub = fleet::hub();
    let (mut session, mut on_hub) = (member(&hub, 1).connect(), hub.database().connect());
    on_hub.run("SELECT segid.create_generator('n', '{seq}', max_value => 50)");
    let ids: Vec<i64> = session.column("SELECT segid.next_id('n') FROM generate_series(1, 50)");
    assert!(ids.into_iter().eq(1..=50));
    let next = "SELECT segid.next_id('n')";
    assert_eq!([session.error(next).code, on_hub.error(next).code], ["2200H"; 2]);
    on_hub.run("SELECT segid.alter_generator('n', max_value => 51)");
    assert_eq!(session.text(next), "51");
    assert_eq!(session.error(next).code, "2200H");
}

#[test]
fn a_member_cycles_where_repeats_are_allowed() {
    let hub = fleet::hub();
    hub.database().connect().run(
        "SELECT segid.create_generator('n', '{seq:1}', overflow => 'cycle', allow_repeats => true)",
    );
    let draw = "SELECT segid.next_id('n') FROM generate_series(1, 90)";
    let ids: Vec<i64> = member(&hub, 1).connect().column(draw);
    assert!(ids.into_iter().eq((1..=9).cycle().take(90)));
}
