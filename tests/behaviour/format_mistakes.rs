//! Formats that are refused, since they are probably mistakes.

use crate::checks::{Checks, session};

#[test]
fn a_mistaken_format_is_refused_with_a_hint_that_has_the_right_spelling() {
    let mut s = session();
    s.define("'altered', '{seq}', scoped => true");
    for (format, spelling) in [
        ("{DDDD}-{seq}", "{DDD}"),
        ("{MMMM}-{seq}", "{MON}"),
        ("{QQ}-{seq}", "{Q}"),
        ("{SSSSSS}-{seq}", "{MS}"),
        ("%Y-{seq}", "{YYYY}"),
        ("%(year)s-{seq}", "{YYYY}"),
        ("%(weekday)s-{seq}", "in braces"),
        ("INV-.YYYY.-{seq}", "{YYYY}"),
        ("${YYYY}-{seq}", "without $"),
        ("RF{mod97}{seq:10}", "{check:rf}"),
        ("GB{mod97}WEST{seq:14}", "{check:iban}"),
        ("12{luhn}{seq:3}", "after the counter"),
        ("(01)04006381{seq:5}{gs1}", "{check_from}"),
        ("+++{seq:###/####/###}{mod97}+++", "{check:ogm}"),
        ("{seq:@@@}{luhn}", "{check:mod37_36}"),
    ] {
        for call in
            ["create_generator('n'", "alter_generator('altered'", "alter_scope('altered', 7"]
        {
            let error = s.refuses(&format!("segid.{call}, '{format}')"), "22023", format);
            assert!(error.hint.contains(spelling), "{error}");
        }
    }
}

#[test]
fn such_a_format_that_is_stored_goes_on_and_its_migration_can_run_again() {
    let mut s = session();
    s.define("'n', 'A-{seq}'");
    s.run("UPDATE segid.generators SET format = '%Y-{seq}'");
    s.gives("segid.create_generator('n', '%Y-{seq}', if_not_exists => true)", "%Y-1");
    s.gives("segid.alter_generator('n', step => 5), next_business_id('n')", "%Y-1|%Y-1");
    let (statements, mut copy) = (s.text("SELECT * FROM segid.dump_generators()"), session());
    copy.run(&statements);
    copy.gives("next_business_id('n')", "%Y-1");
}

#[test]
fn a_sound_format_is_accepted_in_silence() {
    let mut s = session();
    for format in
        ["{yyyyMMddHHmmssSSS}{seq:3}", "{YYYY}/{YY}-{seq}", "5%-{seq}", "RF{check:rf}{seq}"]
    {
        s.define(&format!("'{format}', '{format}'"));
    }
    assert_eq!(s.notices(), []);
}
