//! A hub gives a member nothing that needs a later protocol than the member's own.

use segid_tests::Session;

use crate::fleet::{self, JOIN, LEAVE, NEXT, applicant, granted, member};

/// Makes a member's requests name this protocol. Every generator needs at least protocol 1.
fn speak(session: &mut Session, protocol: u32) {
    session.run(&format!(
        r"DO $do$ BEGIN
              EXECUTE regexp_replace(pg_get_functiondef('segid.ask_hub'::regproc),
                                     '(protocol +constant int :=) \d+', '\1 {protocol}');
          END $do$"
    ));
}

#[track_caller]
fn assert_too_old(session: &mut Session, statement: &str) {
    let error = session.error(statement);
    assert!(error.code == "55000" && error.message.contains("too old"), "{error}");
}

#[test]
fn a_member_that_is_too_old_gets_no_segment_until_it_is_updated() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    hub.database().connect().run(NEXT);
    let before = granted(&hub);
    speak(&mut session, 0);
    assert_too_old(&mut session, NEXT);
    assert_eq!(granted(&hub), before);
    speak(&mut session, 1);
    assert_eq!(session.one::<i64>(NEXT), before + 1);
}

#[test]
fn a_member_that_is_too_old_gets_no_definition_and_creates_no_prefix() {
    let hub = fleet::hub();
    let (mut session, mut on_hub) = (member(&hub, 1).connect(), hub.database().connect());
    on_hub.run("SELECT segid.create_generator('later', 'L{seq}')");
    speak(&mut session, 0);
    assert_too_old(&mut session, "SELECT next_business_id('later')");
    assert_too_old(&mut session, "SELECT next_business_id('BL')");
    let known = "SELECT name FROM segid.generators WHERE name IN ('later', 'BL')";
    assert_eq!(session.text(known), "");
    assert_eq!(on_hub.text(known), "later");
    speak(&mut session, 1);
    assert_eq!(session.text("SELECT next_business_id('later')"), "L1");
}

#[test]
fn a_server_that_is_too_old_cannot_join_but_can_leave() {
    let hub = fleet::hub();
    let mut session = applicant(&hub, 1).connect();
    speak(&mut session, 0);
    assert_too_old(&mut session, JOIN);
    assert_eq!(hub.database().connect().text("SELECT node FROM segid.members"), "");
    speak(&mut session, 1);
    assert!(session.one::<bool>(JOIN));
    speak(&mut session, 0);
    assert!(session.one::<bool>(LEAVE));
}

#[test]
fn each_later_field_and_option_needs_the_second_protocol() {
    let hub = fleet::hub();
    let (mut session, mut on_hub) = (member(&hub, 1).connect(), hub.database().connect());
    let fields = ["DDD", "Y", "IY", "FQ", "MON", "RM", "YYYY+543", "check:luhn", "check:damm"];
    let others = [
        "'{seq:@#}'",
        "'{check_from}{seq}{luhn}'",
        "'{seq}', max_value => 9",
        "'{seq}', day_starts => '04:00'",
        "'{seq}', fiscal_start_day => 6",
        "'{seq}', allow_repeats => true",
    ];
    let definitions = fields.map(|field| format!("'{{seq:3}}-{{{field}}}'")).into_iter();
    for (n, definition) in definitions.chain(others.map(String::from)).enumerate() {
        on_hub.run(&format!("SELECT segid.create_generator('n{n}', {definition})"));
        let draw = format!("SELECT next_business_id('n{n}')");
        speak(&mut session, 1);
        assert_too_old(&mut session, &draw);
        speak(&mut session, 2);
        session.run(&draw);
    }
}
