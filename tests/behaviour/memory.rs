//! Shared memory and a backend's own stay bounded.

use segid_tests::{Cluster, Session, anonymous_memory_kb};

use crate::checks::{Checks, session};

/// How many kilobytes the backend grows by while `work` runs, at its peak.
fn growth_kb(s: &mut Session, work: impl FnOnce(&mut Session) + Send) -> u64 {
    let pid = s.pid();
    let before = anonymous_memory_kb(pid);
    let peak = std::thread::scope(|scope| {
        let work = scope.spawn(|| work(s));
        let mut peak = before;
        while !work.is_finished() {
            peak = peak.max(anonymous_memory_kb(pid));
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        peak
    });
    peak.max(anonymous_memory_kb(pid)) - before
}

/// Counts `call` over numbered rows `i`, which are not stored anywhere.
fn count(s: &mut Session, call: &str, rows: u32) {
    s.gives(
        &format!("count({call}) FROM (SELECT generate_series(1, {rows}) AS i) rows"),
        &rows.to_string(),
    );
}

/// The size of the server's shared memory mappings, as this backend has them.
fn shared_kb(s: &mut Session) -> u64 {
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", s.pid())).unwrap();
    let size = |line: &str| {
        let (range, rest) = line.split_once(' ')?;
        let (from, to) = range.split_once('-')?;
        let address = |text| u64::from_str_radix(text, 16).ok();
        rest.starts_with("rw-s").then_some(address(to)? - address(from)?)
    };
    maps.lines().filter_map(size).sum::<u64>() / 1024
}

#[test]
fn a_backend_does_not_grow_over_fifty_million_draws() {
    let mut s = Cluster::builder()
        .setting("jit", "off")
        .setting("segid.max_drift", "1min")
        .start()
        .create_database()
        .connect();
    s.define("'n', '{seq}'");
    s.define("'daily', '{YYMMDD}-{seq:9}{luhn}', reset => 'day', scramble => true");
    let mix = [
        ("segid.next_id('n')", 35),
        ("snowflake_id()", 8),
        ("next_business_id('BL')", 5),
        ("next_business_id('daily')", 1),
        ("segid.uuidv7()", 1),
    ];
    let draw = |s: &mut Session, unit: u32| mix.map(|(call, share)| count(s, call, share * unit));
    draw(&mut s, 1000);
    let growth = growth_kb(&mut s, |s| _ = draw(s, 1_000_000));
    assert!(growth < 1024, "{growth} kB");
}

#[test]
fn a_backend_does_not_grow_over_many_transactions_and_call_sites() {
    let mut s = session();
    s.define("'n', '{scope}-{seq}'");
    let work = |turns: u32| {
        format!(
            "DO $$ BEGIN
               FOR i IN 1..{turns} LOOP
                 PERFORM next_business_id('n', i % 3), snowflake_id('twitter'),
                   segid.is_valid('n', 'a-1');
                 BEGIN
                   PERFORM next_business_id('unknown');
                 EXCEPTION WHEN undefined_object THEN END;
                 ROLLBACK;
               END LOOP;
             END $$"
        )
    };
    s.run(&work(1000));
    let growth = growth_kb(&mut s, |s| s.run(&work(20_000)));
    assert!(growth < 1024, "{growth} kB");
}

#[test]
fn a_hundred_thousand_scopes_fit_in_bounded_memory() {
    let db = Cluster::new().create_empty_database();
    let without_segid = shared_kb(&mut db.connect());
    let mut s = db.connect();
    s.run("CREATE EXTENSION segid");
    s.define("'n', '{scope}-{seq}'");
    s.gives("next_business_id('n', 0)", "0-1");
    let at_first = shared_kb(&mut s) - without_segid;
    assert!((1..=12 * 1024).contains(&at_first), "{at_first} kB are shared at first");
    let growth = growth_kb(&mut s, |s| {
        count(s, "nullif(next_business_id('n', i) = i || '-1', false)", 100_000)
    });
    assert!(growth < 16 * 1024, "the backend grew by {growth} kB");
    let for_resting = shared_kb(&mut s) - without_segid - at_first;
    assert!((1..=9 * 1024).contains(&for_resting), "{for_resting} kB more are shared");

    s.gives("count(*) FROM segid.segments", "100001");
    count(&mut s, "nullif(next_business_id('n', i) = i || '-2', false)", 100_000);

    let mut monitor = db.connect();
    monitor.run("SET work_mem = '1MB'; SELECT FROM segid.status WHERE name = 'other'");
    let growth = growth_kb(&mut monitor, |s| {
        s.gives("count(*) FROM segid.status WHERE next_value = 3", "100000")
    });
    assert!(growth < 4 * 1024, "status took {growth} kB");
    let plan = monitor.text("EXPLAIN ANALYZE SELECT * FROM segid.status WHERE name = 'other'");
    assert!(
        plan.lines().any(|line| line.contains("read_status") && line.contains("never executed")),
        "{plan}"
    );
}

#[test]
fn adopting_a_million_rows_stays_near_work_mem() {
    let mut s = session();
    s.define("'n', 'INV-{scope}-{seq:7}'");
    s.run(
        "CREATE UNLOGGED TABLE t AS SELECT 'INV-' || i % 10 || '-' || 1000000 + i AS no
         FROM generate_series(1, 1000000) i;
         CREATE TABLE few AS SELECT * FROM t LIMIT 10;
         SELECT segid.adopt('n', 'few', 'no'); SET work_mem = '1MB'",
    );
    let growth = growth_kb(&mut s, |s| s.gives("* FROM segid.adopt('n', 't', 'no')", "1000000|0"));
    assert!(growth < 4 * 1024, "{growth} kB");
    s.gives("next_business_id('n', 0), next_business_id('n', 9)", "INV-0-2000001|INV-9-2000000");
}
