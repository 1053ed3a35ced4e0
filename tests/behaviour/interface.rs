//! What drivers and the planner rely on in the functions' declarations.

use segid_tests::Database;

use crate::checks::{Checks, session};

const FUNCTIONS: &str = "FROM pg_proc p JOIN pg_depend d ON d.objid = p.oid AND d.deptype = 'e'
    JOIN pg_extension e ON e.oid = d.refobjid AND extname = 'segid'";

#[test]
fn two_functions_go_in_the_extensions_schema_and_the_rest_in_segid() {
    let mut s = Database::empty().connect();
    s.run("CREATE SCHEMA ids; CREATE EXTENSION segid SCHEMA ids; SET search_path = ''");
    s.gives(
        &format!(
            "DISTINCT pronamespace::regnamespace, proname {FUNCTIONS}
             AND pronamespace <> 'segid'::regnamespace ORDER BY 2"
        ),
        "ids|next_business_id\nids|snowflake_id",
    );
    s.gives("right(ids.next_business_id('BL'), 6), ids.snowflake_id() > 0", "000001|t");
}

#[test]
fn draws_are_volatile_and_parallel_unsafe_and_decoders_immutable() {
    let mut s = session();
    let kinds = |names| {
        format!(
            "count(DISTINCT proname), provolatile, proparallel {FUNCTIONS}
             AND proname = ANY ('{{{names}}}') GROUP BY 2, 3"
        )
    };
    s.gives(&kinds("next_business_id, next_id, reserve, snowflake_id, uuidv7"), "5|v|u");
    s.gives(&kinds("snowflake_time, snowflake_parts, snowflake_min, uuid_min"), "4|i|s");
}

#[test]
fn numeric_arguments_are_bigint_and_nothing_returns_void() {
    let mut s = session();
    s.gives(&format!("count(*) > 20 {FUNCTIONS}"), "t");
    s.gives(&format!("proname {FUNCTIONS} AND prorettype = 'void'::regtype"), "");
    s.gives(
        &format!(
            "proname {FUNCTIONS} AND proargtypes::regtype[] && '{{int2, int4, numeric, float8}}'"
        ),
        "",
    );
}

#[test]
fn a_date_literal_is_a_date_and_a_timestamptz_is_not_taken_for_one() {
    let mut s = session();
    s.define("'n', '{YYYYMMDD}-{seq}', time_zone => 'Pacific/Pago_Pago'");
    s.gives("next_business_id('n', NULL, '2024-03-01')", "20240301-1");
    assert_eq!(s.error("SELECT next_business_id('n', on_date => now())").code, "42883");
}

#[test]
fn a_driver_can_bind_every_argument() {
    let mut s = session();
    let create = "SELECT segid.create_generator($1, $2, start => $3)";
    s.client.execute(create, &[&"n", &"{scope}-{seq}", &5_i64]).unwrap();
    let id: String =
        s.client.query_one("SELECT next_business_id($1, $2)", &[&"n", &"a"]).unwrap().get(0);
    assert_eq!(id, "a-5");
}

#[test]
fn readers_work_in_a_parallel_query() {
    let mut s = session();
    s.define("'n', 'A{seq}'");
    s.run(
        "CREATE TABLE t AS SELECT next_business_id('n') AS no, snowflake_id() AS id
         FROM generate_series(1, 5000);
         SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
           SET min_parallel_table_scan_size = 0;
         SET parallel_leader_participation = off",
    );
    s.gives("count(*) FROM t WHERE segid.snowflake_time(id) > '2020-01-01'", "5000");
    s.gives(
        "count(*) FROM t WHERE segid.is_valid('n', no) AND (segid.parse('n', no)).counter > 0",
        "5000",
    );
    s.gives("count(DISTINCT next_business_id('n')) FROM t", "5000");
}

#[test]
fn creating_the_extension_changes_no_setting_of_its_transaction() {
    let mut s = Database::empty().connect();
    s.run(
        "CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
         SET default_table_access_method = other; BEGIN",
    );
    let settings = "SELECT name, setting FROM pg_settings WHERE name NOT LIKE '%.%'";
    let before = s.text(settings);
    s.run("CREATE EXTENSION segid");
    assert_eq!(s.text(settings), before);
    s.gives(
        "DISTINCT amname FROM pg_class JOIN pg_am a ON a.oid = relam
         WHERE relnamespace = 'segid'::regnamespace AND relkind = 'r'",
        "heap",
    );
}
