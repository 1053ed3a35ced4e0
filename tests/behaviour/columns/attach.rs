
#[test]
fn values_that_cannot_be_adopted_get_a_warning() {
    for options in ["reset => 'year', allow_repeats => true", "scramble => true"] {
        let mut s = session();
        s.define(&format!("'n', '{{seq:3}}', {options}"));
        s.run("CREATE TABLE t (no text, empty text); INSERT INTO t VALUES ('001')");
        s.notices();
        s.run("SELECT segid.attach('n', 't', 'empty')");
        assert!(s.notices().is_empty());
        s.gives("* FROM segid.attach('n', 't', 'no')", "0|0");
        let notices = s.notices();
        assert!(matches!(&notices[..], [only] if only.message.contains("not adopted")), "{notices:?}");
    }
}
