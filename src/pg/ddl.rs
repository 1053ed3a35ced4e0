//! DDL that segid runs with a superuser's rights.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, NodeTag};

use super::{text, transaction};

/// Runs one command as a part of whatever is running, so that it fires no event trigger. A user's
/// event trigger would get the superuser's rights, and a `search_path` that it does not expect.
pub fn run(command: &str) {
    transaction::assert_open();
    let command = text::encode(command);
    // SAFETY: PostgreSQL runs the parts of CREATE SCHEMA in this way. The parser has made the list
    // and its statement, and a planned utility statement needs no other field.
    unsafe {
        let parsed = pg_sys::pg_parse_query(command.as_ptr());
        assert!(parsed.as_ref().is_some_and(|list| list.length == 1), "it is one command");
        let statement = &*(*(*parsed).elements).ptr_value.cast::<pg_sys::RawStmt>();
        let mut planned = pg_sys::PlannedStmt {
            type_: NodeTag::T_PlannedStmt,
            commandType: pg_sys::CmdType::CMD_UTILITY,
            utilityStmt: statement.stmt,
            ..Default::default()
        };
        let context = pg_sys::ProcessUtilityContext::PROCESS_UTILITY_SUBCOMMAND;
        pg_sys::CommandCounterIncrement();
        pg_sys::ProcessUtility(
            &mut planned,
            command.as_ptr(),
            false,
            context,
            null_mut(),
            null_mut(),
            pg_sys::None_Receiver,
            null_mut(),
        );
        pg_sys::CommandCounterIncrement();
    }
}
