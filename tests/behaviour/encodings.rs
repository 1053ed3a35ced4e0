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
fn an_attached_column_and_its_journal_keep_their_letters() {
    for (encoding, word) in [("LATIN1", "Größe"), ("EUC_JP", "請求書")] {
        for at_commit in [false, true] {
            let mut s = session_in(encoding);
            // The names of the triggers have to be cut short, between two letters.
            let table = word.repeat(7);
            s.define(&format!("'{word}', '{word}-{{seq}}', gapless => true, scoped => true"));
            s.run(&format!(
                r#"CREATE TABLE "{table}" (key int, "{word}" text, "{word}1" text, "{word}2" text);
                   SELECT segid.attach('{word}', '"{table}"', '{word}', '{{{word}1}}', NULL,
                                       '{word}2', '{{{word}}}', {at_commit}, 'follow');
                   INSERT INTO "{table}" VALUES (1, NULL, '{word}', '{word}'), (2, '', '{word}', '')"#
            ));
            s.run(&format!(
                r#"INSERT INTO "{table}" VALUES (3, '{word}-4', '{word}'), (4, '{word}', '{word}');
                   UPDATE "{table}" SET "{word}2" = '{word}' WHERE key IN (2, 4)"#
            ));
            s.gives(
                &format!(r#"string_agg("{word}", ' ' ORDER BY key) FROM "{table}""#),
                &format!("{word}-1 {word}-5 {word}-4 {word}"),
            );
            s.gives("name, col FROM segid.columns", &format!("{word}|{word}"));

            s.run(&format!(
                r#"DELETE FROM "{table}" WHERE key = 1;
                   SELECT segid.void('{word}', '{word}-2', '{word}', '{word}')"#
            ));
            let findings = [
                format!("{word}||foreign|{word}"),
                format!(r#"{word}|1|deleted|deleted from public."{table}""#),
                format!("{word}|2|void|{word}"),
                format!(r#"{word}|3|skipped|{word}-4 was supplied to public."{table}""#),
            ];
            s.gives(
                &format!(
                    "scope, first, finding, split_part(note, 'postgres: ', -1)
                     FROM segid.audit('{word}')"
                ),
                &findings.join("\n"),
            );
            s.refuses(&format!("segid.drop_generator('{word}')"), "2BP01", word);
            s.gives(&format!(r#"segid.detach('"{table}"', '{word}')"#), "t");
            s.gives("count(*) FROM pg_trigger WHERE tgname ^@ 'zz_segid'", "0");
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
