//! Formats that are accepted with a warning, since they are probably mistakes.

use crate::checks::{Checks, session};

#[test]
fn a_doubtful_format_gets_a_warning_whose_hint_has_the_right_spelling() {
    let mut s = session();
    s.define("'altered', '{seq}'");
    for (n, (format, spelling)) in [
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
    ]
    .into_iter()
    .enumerate()
    {
        s.define(&format!("'n{n}', '{format}'"));
        s.run(&format!("SELECT segid.alter_generator('altered', '{format}')"));
        let warnings = s.notices();
        assert_eq!(warnings.len(), 2, "{format}: {warnings:?}");
        for warning in warnings {
            assert!(warning.message.contains(format), "{warning}");
            assert!(warning.hint.contains(spelling), "{warning}");
        }
    }
}

#[test]
fn a_sound_format_gets_no_warning() {
    let mut s = session();
    for format in
        ["{yyyyMMddHHmmssSSS}{seq:3}", "{YYYY}/{YY}-{seq}", "5%-{seq}", "RF{check:rf}{seq}"]
    {
        s.define(&format!("'{format}', '{format}'"));
    }
    assert_eq!(s.notices(), []);
}
