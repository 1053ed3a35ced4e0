//! Check characters, judged by python-stdnum.

use std::process::Command;

use segid_tests::{CommandExt, Database, repository};

const IDS: usize = 3000;

/// A module of python-stdnum, and a format whose IDs it must accept.
const FORMATS: [(&str, &str); 20] = [
    ("luhn", "{seq:15}{check:luhn}"),
    ("ean", "{seq:12}{check:gs1}"),
    ("iso7064.mod_97_10", "{seq:18}{check:mod97}"),
    ("iso11649", "RF{check:rf}{seq:18}"),
    ("iso11649", "RF{check:rf} {seq:**** **** ***}"),
    ("iban", "GB{check:iban}{seq:@@@@########}123456"),
    ("iban", "DE{check:iban}{seq:18}"),
    ("be.ogm_vcs", "+++{seq:###/####/###}{check:ogm}+++"),
    ("ch.esr", "21000000{seq:18}{check:qrr}"),
    ("iso6346", "CSQU{seq:6}{check:iso6346}"),
    ("iso6346", "{seq:@@@}U305438{check:iso6346}"),
    ("isin", "US{seq:*********}{check:isin}"),
    ("lei", "549300{seq:************}{check:mod97_10}"),
    ("verhoeff", "{seq:18}{check:verhoeff}"),
    ("damm", "{seq:18}{check:damm}"),
    ("iso7064.mod_11_2", "{seq:18}{check:mod11_2}"),
    ("isni", "{seq:####-####-####-###}{check:mod11_2}"),
    ("iso7064.mod_11_10", "{seq:18}{check:mod11_10}"),
    ("iso7064.mod_37_36", "{seq:************}{check:mod37_36}"),
    ("grid", "A12425G{seq:**********}{check:mod37_36}"),
];

/// Runs in the environment that `make test-shipping` sets up.
fn verdicts(module: &str, codes: &[String]) -> Vec<bool> {
    let mut python = Command::new(repository().join("target/venv/bin/python"));
    python.arg(repository().join("tests/shipping/stdnum_verdicts.py")).arg(module);
    python.input(&codes.join("\n")).run().lines().map(|verdict| verdict == "t").collect()
}

/// The ID with its last digit changed.
fn mistyped(id: &str) -> String {
    let mut bytes = id.as_bytes().to_vec();
    if let Some(digit) = bytes.iter_mut().rfind(|c| c.is_ascii_digit()) {
        *digit = b'0' + (*digit - b'0' + 1) % 10;
    }
    String::from_utf8(bytes).unwrap()
}

#[test]
fn python_stdnum_accepts_every_id_and_agrees_on_mistyped_ones() {
    let mut session = Database::new().connect();
    for (n, (module, format)) in FORMATS.into_iter().enumerate() {
        session.run(&format!(
            "SELECT segid.create_generator('n{n}', '{format}', start => 0, scramble => true)"
        ));
        let mut codes: Vec<String> = session
            .column(&format!("SELECT next_business_id('n{n}') FROM generate_series(1, {IDS})"));
        codes.extend(codes.clone().iter().map(|id| mistyped(id)));
        let theirs = verdicts(module, &codes);
        assert_eq!(theirs.len(), 2 * IDS);
        let refused = codes[..IDS].iter().zip(&theirs).find(|(_, is_valid)| !**is_valid);
        assert_eq!(refused, None, "{module}");
        let ours = format!("SELECT segid.is_valid('n{n}', unnest($1::text[]))");
        let ours = session.client.query(&ours, &[&codes]).unwrap();
        for ((code, ours), theirs) in codes.iter().zip(ours).zip(theirs) {
            assert_eq!(ours.get::<_, bool>(0), theirs, "{module} on {code}");
        }
    }
}
