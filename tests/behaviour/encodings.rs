//! Databases that are not UTF-8. Clients still talk UTF-8, and the server converts.

use segid_tests::{Cluster, Session};

use crate::checks::Checks;

fn session_in(encoding: &str) -> Session {
    let db = Cluster::shared().create_empty_database_with(&format!("ENCODING '{encoding}'"));
    let mut s = db.connect();
    s.run("CREATE EXTENSION segid");
    s
}

#[test]
fn names_formats_and_scopes_keep_their_letters() {
    for (encoding, word) in
        [("LATIN1", "Größe"), ("WIN1251", "Счёт"), ("EUC_JP", "請求書"), ("SQL_ASCII", "Größe")]
    {
        let mut s = session_in(encoding);
        for gapless in [false, true] {
            let (name, scope) = (format!("'{word}'"), format!("'{word}''{{'"));
            let sample = s.define(&format!(
                "{name}, '{word}/{{name}}/{{scope}}/{{seq}}/{word}', gapless => {gapless}"
            ));
            assert_eq!(sample, format!("{word}/{word}/1/1/{word}"));
            let id = |counter| format!("{word}/{word}/{word}'{{/{counter}/{word}");

            s.run(&format!(
                r#"CREATE TABLE "{word}" ("{word}" text DEFAULT next_business_id({name},
                   {scope}), scope text DEFAULT {scope});
                   CREATE TRIGGER a BEFORE INSERT ON "{word}" FOR EACH ROW
                     EXECUTE FUNCTION segid.assign({name}, {name}, scope);
                   INSERT INTO "{word}" VALUES (DEFAULT), (NULL), ($${}$$)"#,
                id(500)
            ));
            s.gives(&format!(r#""{word}" FROM "{word}""#), &[id(1), id(2), id(500)].join("\n"));
            s.gives("name, scope FROM segid.segments", &format!("{word}|{word}'{{"));
            s.gives(
                &format!("scope, counter FROM segid.parse({name}, $${}$$)", id(7)),
                &format!("{word}'{{|7"),
            );

            let column = format!(r#"{name}, '"{word}"', {name}"#);
            s.gives(&format!("* FROM segid.adopt({column})"), "3|0");
            s.gives(
                &format!("scope, first, last FROM segid.gaps({column})"),
                &format!("{word}'{{|3|499"),
            );
            s.gives(&format!("next_business_id({name}, {scope})"), &id(501));
            s.run(&format!(r#"DROP TABLE "{word}"; SELECT segid.drop_generator({name})"#));
            s.refuses(&format!("next_business_id({name})"), "42704", word);
        }
    }
}

#[test]
fn max_length_counts_characters() {
    let mut s = session_in("LATIN1");
    s.define("'n', 'éé{seq}', max_length => 3, start => 9");
    s.gives("next_business_id('n')", "éé9");
    s.refuses("next_business_id('n')", "22001", "éé10");
}

#[test]
fn bytes_that_are_no_text_are_a_clear_error() {
    let mut s = session_in("SQL_ASCII");
    s.define("'n', '{scope}-{seq}'");
    for call in [
        r"next_business_id('n', E'\xff')",
        r"next_business_id(E'\xff')",
        r"segid.create_generator('m', E'\xff{seq}')",
    ] {
        assert_eq!(s.error(&format!("SELECT {call}")).code, "22021", "{call}");
    }
}
