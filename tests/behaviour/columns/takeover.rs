//! Attaching a column that people and other programs have filled.

use segid_tests::Session;

use super::Numbers;
use crate::checks::{Checks, session};

const INVOICE: &str = "'I-{seq:4}', gapless => true";
const ATTACH: &str = "* FROM segid.attach('n', 't', 'no', supplied => 'follow')";
const ADOPT: &str = "* FROM segid.adopt('n', 't', 'no')";
const INSERT: &str = "INSERT INTO t DEFAULT VALUES RETURNING no";

fn filled(generator: &str, ids: &[&str]) -> Session {
    let mut s = session();
    s.define(&format!("'n', {generator}"));
    s.run("CREATE TABLE t (key serial, no text)");
    s.client.execute("INSERT INTO t (no) SELECT unnest($1::text[])", &[&ids]).unwrap();
    s
}

#[test]
fn attach_counts_typed_ids_and_the_audit_reads_them_alike() {
    let mut s = filled(INVOICE, &["I-0001", "I-2", "Ｉ－０００３", "i — 00004\u{200b}"]);
    s.gives(ATTACH, "4|0");
    assert_eq!(s.text(INSERT), "I-0005");
    s.run("UPDATE t SET no = 'I-0002' WHERE no = 'I-2'; INSERT INTO t (no) VALUES ('I-6')");
    assert_eq!(s.text(INSERT), "I-0007");
    s.finds("");
    s.gives("* FROM segid.gaps('n', 't', 'no')", "");
    s.run("INSERT INTO t (no) VALUES ('I-1')");
    s.finds("1|1|duplicate");
}

#[test]
fn attach_takes_a_suffix_unless_that_follows_a_year_and_the_audit_shows_the_row() {
    let mut s = filled(INVOICE, &["I-0001", "I-0002-b", "I-2025-0007"]);
    s.gives(ATTACH, "2|1");
    assert_eq!(s.text(INSERT), "I-0003");
    s.gives(
        "finding, note FROM segid.audit('n')",
        "foreign|I-0002-b\nforeign|I-2025-0007\nmissing|I-0002",
    );
}

#[test]
fn a_value_that_could_be_two_ids_moves_no_counter_and_the_audit_says_so() {
    let mut s = filled("'A-{seq:3}', overflow => 'error', gapless => true", &["A-001"]);
    s.gives(ATTACH, "1|0");
    s.run("SELECT segid.alter_generator('n', 'A–{seq:3}', restart => true)");
    s.run("INSERT INTO t (no) VALUES ('A—009')");
    s.gives("finding, note FROM segid.audit('n')", "foreign|A—009, which could be A–009 or A-009");
    s.refuses("segid.parse('n', 'A—009')", "22P02", r#"could be "A–009" or "A-009""#);
    assert_eq!(s.text(INSERT), "A–001");
}

#[test]
fn a_lone_value_far_above_the_others_is_refused_until_it_is_corrected_or_confirmed() {
    for call in [ATTACH, ADOPT] {
        let mut s = filled(INVOICE, &["I-0001", "I-20260002", "I-0003"]);
        let refusal = s.refuses(call, "55000", "I-20260002");
        assert!(refusal.hint.contains("segid.advance past 20260002"), "{refusal}");
        s.gives("segid.peek('n')", "I-0001");
        s.run("BEGIN; SELECT segid.advance('n', 20260002)");
        s.gives(call, "3|0");
        s.run("ROLLBACK; UPDATE t SET no = 'I-0002' WHERE key = 2");
        s.gives(call, "3|0");
        s.gives("segid.peek('n')", "I-0004");
    }
}

#[test]
fn a_typo_is_over_ten_times_the_next_highest_and_more_than_a_thousand_beyond_it() {
    let mut s = session();
    for (n, (ids, gapless, is_refused)) in [
        ("5, 1005", true, false),
        ("5, 1006", true, true),
        ("200, 2000", true, false),
        ("200, 2001", true, true),
        ("5, 9000, 9001", true, false),
        ("9000", true, false),
        ("5, 9000", false, false),
    ]
    .into_iter()
    .enumerate()
    {
        s.define(&format!("'n{n}', '{{seq}}', gapless => {gapless}"));
        s.run(&format!("CREATE TABLE t{n} AS SELECT unnest(ARRAY[{ids}]) AS no"));
        let result = s.try_run(&format!("SELECT segid.adopt('n{n}', 't{n}', 'no')"));
        assert_eq!(
            result.err().map(|error| error.code),
            is_refused.then(|| "55000".into()),
            "{ids}"
        );
    }
}

#[test]
fn a_scrambled_generator_is_attached_only_to_codes_that_it_cannot_issue_any_more() {
    for gapless in [true, false] {
        let mut s =
            filled(&format!("'C{{seq:3}}', scramble => true, gapless => {gapless}"), &["other"]);
        s.run("INSERT INTO t (no) SELECT next_business_id('n') FROM generate_series(1, 5)");
        let next = s.text("INSERT INTO t VALUES (0, segid.peek('n')) RETURNING no");
        s.refuses(ATTACH, "55000", &next);
        s.run("DELETE FROM t WHERE key = 0");
        s.gives(ATTACH, "5|1");
        assert_eq!(s.text(INSERT), next);
    }
}

#[test]
fn two_generations_of_formats_are_replayed_and_audited_as_a_whole() {
    let ids = ["RE-1", "RE-3", "2024/0001", "2025/0001", "2025/4"];
    let mut s = filled("'RE-{seq}', gapless => true", &ids);
    s.gives(ATTACH, "2|3");
    s.run("SELECT segid.alter_generator('n', '{YYYY}/{seq:4}', reset => 'year', restart => true)");
    s.run("DELETE FROM t WHERE no = 'RE-3'");
    s.gives(
        "period, finding, split_part(note, ': ', 1) FROM segid.audit('n')",
        "|skipped|RE-2\n|deleted|RE-3\n2025-01-01|skipped|2025/0002 to 2025/0003",
    );
    s.gives("segid.peek('n', on_date => '2025-06-01')", "2025/0005");
}

#[test]
fn rows_below_the_first_number_are_audited_too() {
    let mut s = filled(&format!("{INVOICE}, start => 100"), &["I-0001", "I-0003", "I-0003"]);
    s.gives(ATTACH, "3|0");
    assert_eq!(s.text(INSERT), "I-0100");
    s.gives(
        "finding, note FROM segid.audit('n')",
        "skipped|I-0002: the counter began at 100\nduplicate|I-0003\n\
         skipped|I-0004 to I-0099: the counter began at 100",
    );
}

/// The steps of the manual's page, for three tenants who each write 60 invoices a year.
#[test]
fn ten_years_of_invoices_in_three_formats_are_taken_over_and_only_their_faults_are_found() {
    let mut s = session();
    s.run(
        "CREATE TABLE t (key serial PRIMARY KEY, tenant int, day date, no text);
         INSERT INTO t (tenant, day, no)
         SELECT tenant, make_date(year, 1, 1) + 6 * n, CASE
             WHEN year < 2019 THEN format('RE%s%s', dash, (year - 2016) * 60 + n)
             WHEN year < 2023 THEN format('%s/%s', year, digits)
             ELSE format('INV%s%s-%s', dash, year % 100, digits) END
         FROM generate_series(1, 3) tenant, generate_series(2016, 2025) year, generate_series(1, 60) n,
              LATERAL (SELECT ('{-, –, \" - \", －}'::text[])[n % 4 + 1], lpad(n::text, 2 + n % 3, '0')) _ (dash, digits);
         DELETE FROM t WHERE (tenant, day) IN ((1, '2017-01-07'), (2, '2021-01-13'));
         UPDATE t SET no = '2020/20200005' WHERE (tenant, day) = (3, '2020-01-31');
         UPDATE t SET day = '2025-01-02' WHERE (tenant, day) = (3, '2024-12-26')",
    );
    let adopt = "* FROM segid.adopt('n', 't', 'no', 'tenant')";
    s.define("'n', 'RE-{seq}', gapless => true, scoped => true");
    s.gives(adopt, "539|1259");
    s.run("SELECT segid.alter_generator('n', '{YYYY}/{seq:4}', 'year', restart => true)");
    s.refuses(adopt, "55000", "2020/20200005");
    s.run("UPDATE t SET no = '2020/0005' WHERE no = '2020/20200005'");
    s.gives(adopt, "1258|540");
    s.run("SELECT segid.alter_generator('n', 'INV-{YY}-{seq:4}', restart => true)");
    s.gives("* FROM segid.attach('n', 't', 'no', '{tenant}', 'day')", "1798|0");
    s.gives("segid.void('n', 'RE-61', 'cancelled', 1)", "t");
    s.gives(
        "scope, finding, split_part(note, ': ', 1) FROM segid.audit('n')",
        "1|void|RE-61\n2|skipped|2021/0002\n3|wrong_period|INV-24-60",
    );
    s.gives("segid.peek('n', 2, '2025-12-31')", "INV-25-0061");
}
