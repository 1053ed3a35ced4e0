//! The SQLSTATE, the message and the hint of each error.

use super::{Error, FormatFault, Report};
use crate::VERSION;
use crate::time::calendar::Reset;

impl Error {
    #[rustfmt::skip] // A table: code, message, hint.
    pub fn report(&self) -> Report {
        macro_rules! say {
            ($code:literal, $message:literal, $hint:literal) => {
                Report { code: format!($code), message: format!($message), hint: format!($hint) }
            };
        }
        match self {
            Self::Null(what) => say!("22004", "{what} must not be null",
                "Pass a value for {what}."),
            Self::TooLong { what, text, most } => say!("22001",
                "{what} \"{text}\" is longer than {most} bytes of UTF-8",
                "Use a shorter {what}."),
            Self::Option { option, value, hint } => say!("22023",
                "invalid value for {option}: \"{value}\"", "{hint}"),
            Self::Format { format, position, fault } => {
                let (what, hint) = fault.words();
                say!("22023", "invalid format \"{format}\" at position {position}: {what}", "{hint}")
            }
            Self::MistakenFormat { format, what, hint } => say!("22023",
                "format \"{format}\" {what}", "{hint}"),
            Self::DateOutOfRange { what, value } => say!("22008",
                "{what} is out of range: {value}",
                "Use a date in the years 1001 to 9998."),
            Self::OutsideEra { date, year } => say!("22008",
                "{date} lies in the year {year} of the format's era",
                "Use a date in the years 0 to 9999 of that era, or correct the N of {{YYYY+N}}."),
            Self::MissingScope { name } => say!("22004",
                "generator \"{name}\" needs a scope",
                "Pass a scope that is neither null nor empty, or name a column that holds one: \
                 in scope_cols for attach, and in scope_col for adopt and gaps."),
            Self::UnexpectedScope { name, scope } => say!("22023",
                "generator \"{name}\" has no scopes, but got \"{scope}\"",
                "Leave out the scope or its column, or create the generator with scoped => true. \
                 A date is passed as on_date => ..."),
            Self::DateWithTimeOfDay { name, date } => say!("22023",
                "generator \"{name}\" shows a time of day, so it cannot number on {date}",
                "Leave on_date out, or use a format that shows only the date."),
            Self::NotNumeric { format, why } => say!("22023",
                "IDs of format \"{format}\" {why}",
                "Draw them with next_business_id, or into a text column."),
            Self::LeadingZero { id, format } => say!("22023",
                "ID {id} of format \"{format}\" starts with a zero, which a number would lose",
                "Draw it as text, with next_business_id. Or give the generator a format or a \
                 start with which no ID begins with a zero."),
            Self::InvalidCode { id, scheme, needs } => say!("22023",
                "an ID like \"{id}\" is no valid code of scheme {scheme}",
                "{{check:{scheme}}} needs {needs}. Check the scope, and the width of the counter."),
            Self::InvalidId { name, id, format } => say!("22P02",
                "\"{id}\" is not an ID of generator \"{name}\"",
                "Its format is \"{format}\". segid.is_valid tests an ID without raising an error."),
            Self::NotUlid { id, hint } => say!("22P02",
                "\"{id}\" is neither a ULID nor a TypeID", "{hint}"),
            Self::UnknownRole(role) => say!("42704", "role \"{role}\" does not exist",
                "Create the role first, or name another one as usage_role."),
            Self::UnknownTable(oid) => say!("42P01", "relation with OID {oid} does not exist",
                "Pass the name of a table."),
            Self::NotATable(table) => say!("42809", "{table} is not a table",
                "Pass the table that holds the IDs."),
            Self::UnknownColumn { table, column } => say!("42703",
                "column \"{column}\" of {table} does not exist",
                "Name one of the table's columns."),
            Self::ColumnType { column, found, wanted } => say!("42804",
                "column \"{column}\" is of type {found}",
                "Name a column of {wanted}."),
            Self::GeneratedColumn(column) => say!("42P17",
                "column \"{column}\" is generated, so it has no value yet when the row is numbered",
                "Name an ordinary column."),
            Self::Trigger(why) => say!("39P01", "segid.assign {why}",
                "Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION \
                 segid.assign(column, generator [, scope_column [, date_column]])."),

            Self::UnknownGenerator(name) => say!("42704", "generator \"{name}\" does not exist",
                "Names are case-sensitive. Create it with segid.create_generator."),
            Self::DuplicateGenerator(name) => say!("42710", "generator \"{name}\" already exists",
                "Pass if_not_exists => true, or change it with segid.alter_generator."),
            Self::StillNamed { name, user } => say!("2BP01",
                "cannot drop generator \"{name}\" because {user} draws from it",
                "Drop that default or trigger first. If the generator will be made again, here or \
                 on a hub, pass force => true."),
            Self::UnsafeChange { name, option } => say!("55000",
                "changing {option} of generator \"{name}\" could repeat an ID",
                "Also give it a format that can show none of its earlier IDs, as with another prefix. \
                 Keep any {{scope}} and {{node}}."),
            Self::FormatsOverlap { name, format, former, id } => say!("55000",
                "changing the format of generator \"{name}\" could repeat an ID: both \"{format}\" and \
                 the former \"{former}\" could give \"{id}\"",
                "Use another prefix or separator. If the IDs differ in length, overflow => 'error' \
                 keeps the new ones from growing."),
            Self::MeetsRolledBack { name, format, id } => say!("55000",
                "generator \"{name}\" could repeat an ID such as \"{id}\", which a transaction that \
                 was rolled back drew in the format \"{format}\"",
                "Use that transaction's definition, or another prefix. If none of its IDs was kept, \
                 call segid.forget_rolled_back."),
            Self::ReservationsNotCommitted => say!("55000",
                "cannot draw in the transaction that has updated segid, or rewritten segid.reservations",
                "Commit first. A rollback would lose the record of the IDs that were drawn."),
            Self::UnknownZone(name) => say!("22023", "unknown time zone \"{name}\"",
                "Use a name from pg_timezone_names."),
            Self::RestartRefused(why) => say!("55000", "cannot restart a series while {why}",
                "A restart needs a format that can show no earlier ID, on a server that is no hub \
                 with members."),
            Self::CountDoesNotFit { name, value, limit } => say!("55000",
                "generator \"{name}\" has counted to {value}, and would now end at {limit}",
                "Allow more values, or pass restart => true."),
            Self::InScope { scope, cause } => {
                let Report { code, message, hint } = cause.report();
                say!("{code}", "in scope \"{scope}\": {message}", "{hint}")
            }
            Self::ScopeChanged { name, scope } => say!("40001",
                "scope \"{scope}\" of generator \"{name}\" was altered meanwhile", "Try again."),
            Self::OtherDefinition { name, scope: None } => say!("42710",
                "generator \"{name}\" already exists, with another definition",
                "Change it with segid.alter_generator. If it has issued no ID that you keep, you can \
                 drop it first with segid.drop_generator."),
            Self::OtherDefinition { name, scope: Some(scope) } => say!("42710",
                "scope \"{scope}\" of generator \"{name}\" is already in use, with other settings",
                "If it has issued no ID that you keep, drop it with segid.drop_scope first."),
            Self::Unsupported { function, name, why, hint } => say!("55000",
                "{function} cannot be used with generator \"{name}\", which {why}", "{hint}"),
            Self::Exhausted { name, limit, range_start: Some(start) } => say!("2200H",
                "generator \"{name}\" has used up its range of {start} to {limit}",
                "Give it a new range with segid.alter_generator: a higher max_value, and a higher \
                 start if the ranges are apart."),
            Self::Exhausted { name, limit, range_start: None } => say!("2200H",
                "generator \"{name}\" reached its highest value ({limit})",
                "Allow more digits with segid.alter_generator (a wider {{seq:N}} or picture, or \
                 overflow => 'widen'). If its IDs must keep their length, give it a new prefix."),
            Self::NoRoomForRun { name, count, highest } => say!("2200H",
                "generator \"{name}\" has no room for {count} more values up to its highest ({highest})",
                "Reserve fewer, or allow more digits with segid.alter_generator. None was used up."),
            Self::IdTooLong { id, most } => say!("22001",
                "ID \"{id}\" is longer than max_length ({most})",
                "Raise max_length, or use a shorter format or scope."),
            Self::IdTooLarge(id) => say!("22003", "ID {id} does not fit a bigint",
                "Draw it as text, with next_business_id."),
            Self::NodeTooLarge { node, most, place } => say!("22003",
                "node {node} does not fit {place}",
                "Set segid.node_id to at most {most}, or use a format or layout with more room."),
            Self::OutsideEpoch { layout, is_spent: true } => say!("2200H",
                "the epoch of layout \"{layout}\" is spent at that time",
                "Use a later epoch, written as layout@YYYY-MM-DD."),
            Self::OutsideEpoch { layout, is_spent: false } => say!("22023",
                "the epoch of layout \"{layout}\" has not begun",
                "Check the clock, or use an earlier epoch, written as layout@YYYY-MM-DD."),

            Self::NestedDraw(name) => say!("55000",
                "cannot use a counter of gapless generator \"{name}\" while the row of its last \
                 number is not yet stored",
                "Draw in an AFTER trigger instead, or attach the columns with at_commit => true."),
            Self::CounterMoved(name) => say!("55000",
                "a counter of gapless generator \"{name}\" was moved in the middle of a draw",
                "Change the counter in a statement of its own."),
            Self::DrawnWhileWritten(name) => say!("55000",
                "a trigger on segid.segments has drawn from gapless generator \"{name}\"",
                "Drop that trigger, or have it use a generator that is not gapless."),
            Self::CannotAttach { column, why, hint } => say!("55000",
                "cannot attach {column}, which {why}", "{hint}"),
            Self::AttachedElsewhere { column, table } => say!("55000",
                "column \"{column}\" is attached through {table}",
                "A partitioned table is attached as a whole. Attach or detach {table} instead."),
            Self::StillAttached { name, column } => say!("2BP01",
                "cannot drop generator \"{name}\" because it numbers {column}",
                "Call segid.detach first. segid.columns lists all its columns."),
            Self::BrokenAttachment => say!("55000",
                "the triggers that call segid.attached are not as segid.attach makes them",
                "Call segid.attach again, which makes them anew."),
            Self::PartitionDisabled { column, partition } => say!("55000",
                "cannot number {column} while the triggers of its partition {partition} are disabled",
                "Enable them again. To load a partition meanwhile, detach it, or load it with \
                 session_replication_role = replica."),
            Self::CannotFollow { name, id, column, hint } => say!("55000",
                "generator \"{name}\" could yet issue \"{id}\" of {column}, and cannot move past it",
                "{hint}"),
            Self::NoRoomAfter { column, id } => say!("22003",
                "after \"{id}\", {column} would have no room for the next ID",
                "Check the value, or leave the number to segid."),
            Self::Unnumbered { column, count } => say!("55000",
                "cannot attach {column}, in which rows that are due have no number: {count}",
                "Pass number_existing => true to number them, or use when_col to leave them out."),
            Self::OutOfOrder { column, date, latest } => say!("23514",
                "cannot number a row of {date} in {column}, after one of {latest}",
                "The column is attached with in_order. Number rows one at a time in the order of their \
                 dates, or date this one {latest} or later. If that date was a mistake, delete its \
                 row and call segid.attach again."),
            Self::Redated { column, id } => say!("23514",
                "cannot change the day of the row that has \"{id}\" in {column}",
                "The column is attached with in_order. Keep the day, or issue a new row."),
            Self::HoldsNumbers { what, column, id } => say!("2BP01",
                "cannot drop the {what}, since {column} holds its ID \"{id}\"",
                "Delete those rows, or call segid.detach first. To undo only the settings of a \
                 scope, use inherit of segid.alter_scope."),
            Self::AmbiguousYear { date, format, read_as } => say!("22008",
                "format \"{format}\" would show {date} like a date in {read_as}",
                "Check the year, or use a format that shows it in four digits."),
            Self::SuppliedValue { column, id } => say!("428C9",
                "cannot supply \"{id}\" for {column}, or move it to another scope or period",
                "Leave the number to segid, or attach the column with supplied => 'follow'."),
            Self::DeleteRefused { column, id } => say!("23001",
                "cannot delete the number \"{id}\" from {column}",
                "Keep the row, or attach the column with on_delete => 'record'."),
            Self::ChangedByLaterTrigger { column, id } => say!("55000",
                "a later trigger changed or emptied the number \"{id}\" in {column}, or its scope",
                "Triggers fire in the order of their names. Give that trigger a name that comes \
                 before zz_segid, and put any decoration into the generator's format."),
            Self::ColumnTooSmall { column, id, is_integer: true } => say!("22003",
                "the integer type of {column} cannot hold an ID such as \"{id}\"",
                "Use a format of digits that fit the type, or give the column a wider or a text \
                 type while it is not attached."),
            Self::ColumnTooSmall { column, id, is_integer: false } => say!("22001",
                "{column} is too short for an ID such as \"{id}\"",
                "Use a shorter format, or lengthen the column while it is not attached."),
            Self::EmptyScopeColumn(column) => say!("22004",
                "scope column \"{column}\" is null or empty, so the row cannot be numbered",
                "Give that column a value."),
            Self::NumberNotStored(column) => say!("55000",
                "the update that numbers {column} did not store the number",
                "Check the table's triggers and rules."),
            Self::ScopeNotStored(column) => say!("55000",
                "the IDs in {column} do not show their scope, and no column is known to hold it",
                "Attach the column with scope_cols, or call segid.gaps with scope_col."),
            Self::NotIssued { name, id } => say!("55000",
                "generator \"{name}\" has not issued \"{id}\"",
                "To pass over numbers that are still to come, call segid.advance."),
            Self::TableChanged(table) => say!("55006", "{table} was altered while it was being read",
                "Try again."),
            Self::NotOwner(table) => say!("42501", "must be owner of table {table}",
                "Call this as the table's owner."),
            Self::OwnerNotManager { table } => say!("42501",
                "the owner of {table} may not move counters or write to the journal",
                "Have the generator's owner attach the column again, or grant that role the \
                 generator's manage_role."),
            Self::ReadOnly(function) => say!("25006",
                "cannot execute {function}() in a read-only transaction",
                "Call it in a read-write transaction on the primary."),
            Self::InParallel => say!("25000", "cannot draw an ID during a parallel operation",
                "Mark the function that draws as PARALLEL UNSAFE."),
            Self::NotCreator => say!("42501", "permission denied to create generators",
                "This needs the CREATE privilege on the database."),
            Self::NotManager { action, name } => say!("42501",
                "permission denied to {action} generator \"{name}\"",
                "This is for its owner, or the database's. Its manage_role may do all but drop it or \
                 a counter, and change its roles or gapless."),
            Self::NotUser(name) => say!("42501", "permission denied for generator \"{name}\"",
                "It is gapless, so only those who manage it may draw. Attach the column, or give the \
                 generator a usage_role, which may be 'public'."),
            Self::NotMonitor { action } => say!("42501", "permission denied to {action}",
                "This is for members of pg_monitor, and for those who manage a generator."),
            Self::NotSuperuser(function) => say!("42501",
                "permission denied to call segid.{function}",
                "Call it as a superuser."),
            Self::NotInRole { name, role } => say!("42501",
                "permission denied for generator \"{name}\"",
                "Only members of role \"{role}\" may draw from it."),
            Self::RowsHidden(table) => say!("42501", "row security may hide rows of {table}",
                "Call this as a role that bypasses its policies, such as one with BYPASSRLS."),
            Self::RejectedSetting(setting) => say!("55000",
                "the value of {setting} was rejected when this connection loaded segid",
                "Remove {setting} from the connection's options, or correct it in the \
                 configuration, and connect again."),

            Self::AmbiguousId { id, ids: [one, other] } => say!("22P02",
                "\"{id}\" could be \"{one}\" or \"{other}\"",
                "Spell the ID exactly, or pass its scope."),
            Self::UntraceableId { id, format } => say!("55000",
                "cannot tell which number \"{id}\" is",
                "The series of format \"{format}\" has ended, and was scrambled or repeated its IDs."),
            Self::NumberHeld { id, column } => say!("55000",
                "cannot void \"{id}\", which a row has in {column}",
                "A void number is one that no row has. Delete the row first, or keep the number."),
            Self::LikelyTypo { id, column, highest, next } => say!("55000",
                "\"{id}\" in {column} looks like a typo, since the next highest number is {next}",
                "Correct it. If it is right, first call segid.advance past {highest}, for its scope \
                 and date."),
            Self::CouldBeIssued { name, id, column } => say!("55000",
                "scrambled generator \"{name}\" could yet issue \"{id}\", which is in {column}",
                "IDs from elsewhere lie all over its range. Give its IDs another prefix."),
            Self::NoJump { name, last } => say!("55000",
                "the counter of generator \"{name}\" stands at {last}, and did not get there by a jump",
                "A jump can be undone only until the next number is drawn. Check scope and on_date. \
                 segid.audit shows the numbers that were passed over as skipped."),
            Self::JumpFromElsewhere { name, note } => say!("55000",
                "cannot read the table behind the last jump of generator \"{name}\": {note}",
                "Its rows may hold the numbers. Attach it first, under that name."),

            Self::NoCatalog => say!("55000", "the catalog of segid is not in schema \"segid\"",
                "Create the extension, or give its schema and tables their names back."),
            Self::OtherVersion(version) => say!("55000",
                "this database has segid {version}, but the library is that of {VERSION}",
                "Run ALTER EXTENSION segid UPDATE. If the database has the later version, install \
                 that one and restart the server."),
            Self::DamagedColumn(column) => say!("55000",
                "column \"{column}\" of segid's catalog is missing, empty or of another type",
                "Undo the change to the table, or restore the database from a dump."),
            Self::Corrupt { name, why } => say!("55000",
                "the catalog row of generator \"{name}\" is invalid: {why}",
                "Correct the row, or remove it with segid.drop_generator."),
            Self::HorizonTooFar { sequence, hours } => say!("55000",
                "segid.{sequence} is {hours} hours ahead of the clock",
                "Correct the clock. If it is right, have a superuser call segid.reset_clock()."),
            Self::RepeatedHour(zone) => say!("55000",
                "cannot reset the clock while time zone \"{zone}\" repeats an hour",
                "Call segid.reset_clock() again once that hour is over."),
            Self::AlwaysStale(name) => say!("55000",
                "the refill worker does not see generator \"{name}\" as this transaction does",
                "Commit any change to the catalog first."),
            Self::LibraryReplaced => say!("55000",
                "the shared memory of segid was set up by another version of its library",
                "Restart the server."),
            Self::OutOfMemory => say!("53200", "out of memory",
                "Free memory on the server, and try again."),
            Self::NoRoomForCounter => say!("53200", "out of shared memory for counters",
                "Raise segid.max_resting_counters, or give the server more shared memory. In a \
                 container, that is /dev/shm."),
            Self::WorkerUnavailable { name } => say!("55P03",
                "the refill worker could not start or get its locks, for generator \"{name}\"",
                "See the server's log for the cause, such as a lock on a system catalog, and try \
                 again."),
            Self::File { path, cause } => say!("58030",
                "could not access file \"{path}\": {cause}",
                "Check the data directory's free space and permissions."),
            Self::Worker { on_hub: true, code, message, hint } if hint.is_empty() => say!("{code}",
                "could not draw from the hub: {message}",
                "Check the hub, its foreign server and the user mapping. \
                 Draws go on by themselves once the hub answers."),
            Self::Worker { on_hub: true, code, message, hint } => say!("{code}",
                "could not draw from the hub: {message}", "{hint}"),
            Self::Worker { on_hub: false, code, message, hint } => say!("{code}",
                "the refill worker failed: {message}", "{hint}"),

            Self::OnMember(action) => say!("55000", "cannot {action} on a member of a hub",
                "Do it on the hub."),
            Self::NotJoined { name } => say!("55000",
                "cannot draw from generator \"{name}\" in a copy of a member that has not joined a hub",
                "Call segid.join_hub, or drop the foreign table segid.hub to stand alone."),
            Self::NotShareable { name } => say!("22023",
                "generator \"{name}\" cycles, but its format does not show the node",
                "Among several servers a cycling format needs {{node:N}}, since one of them \
                 may be a lap ahead of another."),
            Self::Retired { name } => say!("55000",
                "generator \"{name}\" belongs to a hub that this database has left",
                "Join the hub again. Or drop the generator with force => true, create it anew \
                 and, unless it cycles, advance it past every value in use."),
            Self::NodeNotClaimed { node, claimed } => say!("55000",
                "segid.node_id is {node}, but this database joined its hub as node {claimed}",
                "Set segid.node_id to {claimed}, or leave the hub and join again."),
            Self::NodeOfMember { node } => say!("55000",
                "segid.node_id is {node}, which a member of this hub has claimed",
                "Set segid.node_id to a value that is not in segid.members."),
            Self::CatalogLockedOnMember { name } => say!("55P03",
                "could not ask the hub for generator \"{name}\": this transaction has locked or \
                 changed segid's catalog",
                "Commit first. On a member, a transaction that has joined the hub or holds such a \
                 lock cannot draw."),
            Self::HubUnavailable { name, why } => say!("55P03",
                "could not ask the hub for generator \"{name}\": {why}",
                "A member never numbers by itself. Remove the cause and try again."),
            Self::HubSilent => say!("55P03", "the hub does not answer",
                "Check the hub and the network, and try again. segid.leave_hub(force => true) \
                 needs no hub."),
            Self::Relayed(Report { code, message, hint }) => say!("{code}", "{message}", "{hint}"),
        }
    }
}

impl FormatFault {
    /// What is wrong, and the fix.
    fn words(&self) -> (String, String) {
        let (what, hint): (&str, &str) = match self {
            Self::UnmatchedBrace(brace) => (
                &format!("unmatched \"{brace}\""),
                &format!("Close the field, or write {brace}{brace} for a literal brace."),
            ),
            Self::NoCounter => ("there is no counter", "Add {seq}, or {seq:N} for N digits."),
            Self::BadWidth { field, most } => (
                &format!("the width of {{{field}}} is invalid"),
                &format!("Write {{{field}:N}}, with N from 1 to {most}."),
            ),
            Self::UnknownField(field) => (
                &format!("unknown field {{{field}}}"),
                "The fields are seq, name, scope, node:N, check:SCHEME, check_from, FY, FY_END, \
                 FQ, and the date parts YYYY, YY, Y, YYYY+N, Q, MM, MON, RM, DD, DDD, HH24, MI, \
                 SS, MS, IYYY, IY and IW.",
            ),
            Self::BadCounter => (
                "the width or picture of {seq} is invalid",
                "Write {seq:N}, with N from 1 to 18, or a picture such as {seq:@@-###}: # is a \
                 digit, @ a letter, * either, ! a consonant, and ? one of Crockford's 32. Only \
                 -, /, . and spaces may stand between them.",
            ),
            Self::PictureTooLarge => {
                ("the picture holds more values than a bigint", "Use fewer places.")
            }
            Self::UnknownScheme { name, known } => (
                &format!("unknown check scheme \"{name}\""),
                &format!("Write {{check:SCHEME}}. The schemes are {known}."),
            ),
            Self::BareScheme(name) => {
                (&format!("unknown field {{{name}}}"), &format!("Write {{check:{name}}}."))
            }
            Self::NothingToCheck => (
                "{check_from} has no check field of its own",
                "Add a {check:SCHEME} after it, or remove it.",
            ),
            Self::ChecksCoverEachOther => (
                "two check fields cover each other",
                "The schemes rf, iban and s10 reach to the end of the ID. Use one of them only, \
                 and put {check_from} between it and any later check field.",
            ),
            Self::NoValidCode { scheme, needs } => (
                &format!("its IDs would be no valid codes of scheme {scheme}"),
                &format!(
                    "{{check:{scheme}}} needs {needs}. Checks ignore what stands before a \
                     {{check_from}}."
                ),
            ),
            Self::Repeated(field) => {
                (&format!("{{{field}}} appears twice"), &format!("Keep one {{{field}}}."))
            }
            Self::WeekWithCalendarYear => (
                "an ISO week needs the ISO year",
                "Write {IYYY}: near New Year, a week's calendar year is not its own.",
            ),
            Self::SecondsWithoutMinutes => (
                "seconds are shown without minutes",
                "Add MI. MM means minutes only right after an hour.",
            ),
            Self::PeriodNotShown(reset) => (
                &format!("the counter resets each {}, which the ID does not show", reset.name()),
                &format!(
                    "Add {}, or pass reset => 'never'. If IDs may come round again, give the generator allow_repeats => true.",
                    match reset {
                        Reset::Day => "{YYYYMMDD}",
                        Reset::Week => "{IYYY} and {IW}",
                        Reset::Month => "{YYYY} and {MM}",
                        Reset::Quarter => "{YYYY} and {Q}",
                        Reset::FiscalYear => "{FY} or {FY_END}",
                        Reset::Year | Reset::Never => "{YYYY}",
                    }
                ),
            ),
            Self::TwoVariableFields => (
                "nothing tells the scope from the counter",
                "Put a character that is no digit between them, or write {seq:N} with \
                 overflow => 'error'.",
            ),
            Self::RomanMonthRunsOn => (
                "nothing tells where the Roman month or the counter beside it ends",
                "Put a character such as / on both sides of {RM}.",
            ),
        };
        (what.into(), hint.into())
    }
}
