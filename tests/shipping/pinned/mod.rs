//! Known values of what is stored. They must never change.
//!
//! `make test-releases` runs [`CHECKS`] on the earlier releases, which shows that the values are
//! the ones that they produce.

use std::fs;
use std::process::Command;

use segid_tests::{Cluster, ClusterBuilder, CommandExt};

pub const CHECKS: [fn(ClusterBuilder); 3] =
    [check_nonces_and_permutations, check_written_horizon_file, check_read_horizon_file];

const GENERATORS: &str = include_str!("generators.sql");

#[test]
fn a_prefix_keeps_its_nonce_and_a_scrambling_key_its_permutation() {
    check_nonces_and_permutations(Cluster::builder());
}

fn check_nonces_and_permutations(builder: ClusterBuilder) {
    let database = builder.start().create_database();
    let mut session = database.connect();
    session.run("SELECT next_business_id('BL')");
    session.run("SET segid.time_zone = 'Asia/Tokyo'; SELECT next_business_id('JP')");
    let nonces = session.text("SELECT name, time_zone, nonce FROM segid.generators ORDER BY 1");
    assert_eq!(nonces, "BL|UTC|-2467661005087794555\nJP|Asia/Tokyo|-4645843060487667959");

    session.run(GENERATORS);
    let mut first_three = |draw: &str| {
        session.column::<String>(&format!("SELECT {draw} FROM generate_series(1, 3)")).join(" ")
    };
    let drawn = [
        "next_business_id('scrambled')",
        "next_business_id('everything', 'Köln', '2026-03-31')",
        "next_business_id('everything', 'Köln', '2026-04-01')",
        "next_business_id('everything', 42, '2026-04-01')",
    ]
    .map(&mut first_three);
    assert_eq!(
        drawn,
        [
            "S707256 S526902 S278313",
            "Nº Köln/2025/4941839689 Nº Köln/2025/8807080593 Nº Köln/2025/9597841442",
            "Nº Köln/2026/4767627027 Nº Köln/2026/8845735470 Nº Köln/2026/9011146054",
            "Nº 42/2026/6536722476 Nº 42/2026/4105843716 Nº 42/2026/8989197909"
        ]
    );
}

/// Timeline 1, then microseconds since 1970 for snowflakes and for stamps.
const HORIZON_FILE: [[u8; 8]; 3] = [
    [0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00],
    [0x58, 0x72, 0x13, 0x98, 0xa2, 0xe0, 0x06, 0x00], // 2031-05-06 13:00:00.999
    [0x58, 0xee, 0x7e, 0xf7, 0x12, 0x1a, 0x07, 0x00], // 2033-05-06 12:00:00.999
];

#[test]
fn the_horizon_file_is_written_as_it_was() {
    check_written_horizon_file(Cluster::builder());
}

fn check_written_horizon_file(builder: ClusterBuilder) {
    let cluster = builder.clock_at("2031-05-06 12:00:00").start();
    let mut session = cluster.create_database().connect();
    cluster.clock().freeze("2031-05-06 13:00:00");
    session.run("SELECT snowflake_id()");
    cluster.clock().freeze("2033-05-06 12:00:00");
    session.run("SELECT next_business_id('BL')");

    // 0.1.0 wrote only these words.
    let written = fs::read(cluster.data_dir().join("segid_horizon")).unwrap();
    assert_eq!(written[..24], HORIZON_FILE.concat());
    let sequences = "SELECT last_value FROM segid.snowflake_horizon
                     UNION ALL SELECT last_value FROM segid.stamp_horizon";
    assert_eq!(session.column::<i64>(sequences), [1935838800999, 1998993600999]);
}

#[test]
fn the_horizon_file_ends_with_the_clock_and_the_system_identifier() {
    let cluster = Cluster::builder().clock_at("2031-05-06 12:00:00").start();
    let mut session = cluster.create_database().connect();
    cluster.clock().freeze("2031-05-06 13:00:00");
    session.run("SELECT snowflake_id()");
    let system: i64 = session.one("SELECT system_identifier FROM pg_control_system()");
    let written = fs::read(cluster.data_dir().join("segid_horizon")).unwrap();
    assert_eq!(written[24..], [1_935_838_800_000_000, system].map(i64::to_le_bytes).concat());
}

#[test]
fn the_horizon_file_is_read_as_it_was() {
    check_read_horizon_file(Cluster::builder());
}

fn check_read_horizon_file(builder: ClusterBuilder) {
    let cluster = builder.clock_at("2031-05-06 12:00:00").create();
    let file = cluster.data_dir().join("segid_horizon");
    // The copy has the owner that the server needs.
    Command::new("cp").arg("-p").arg(cluster.data_dir().join("PG_VERSION")).arg(&file).run();
    fs::write(file, HORIZON_FILE.concat()).unwrap();
    cluster.start();

    let mut session = cluster.create_database().connect();
    let issued_at = session.text("SELECT segid.snowflake_time(snowflake_id())");
    assert_eq!(issued_at, "2031-05-06 13:00:01+00");
    // A stamp that is two years ahead is refused, unless the file shows that it was reached.
    session.run("SELECT setval('segid.stamp_horizon', 1998993600999)");
    assert_eq!(session.text("SELECT next_business_id('BL')"), "BL20330506120001000001");
}
