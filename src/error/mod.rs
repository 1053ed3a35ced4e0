//! Every error that segid raises.

mod words;

use std::fmt::Display;

use crate::number::Value;
use crate::time::calendar::{Date, Reset};

pub type Result<T, E = Box<Error>> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    // Arguments.
    Null(&'static str),
    TooLong {
        what: &'static str,
        text: String,
        most: usize,
    },
    Option {
        option: &'static str,
        value: String,
        hint: String,
    },
    Format {
        format: String,
        position: usize,
        fault: FormatFault,
    },
    MistakenFormat {
        format: String,
        what: String,
        hint: String,
    },
    DateOutOfRange {
        what: &'static str,
        value: String,
    },
    OutsideEra {
        date: Date,
        year: i64,
    },
    MissingScope {
        name: String,
    },
    UnexpectedScope {
        name: String,
        scope: String,
    },
    DateWithTimeOfDay {
        name: String,
        date: Date,
    },
    NotNumeric {
        format: String,
        why: &'static str,
    },
    LeadingZero {
        id: String,
        format: String,
    },
    InvalidCode {
        id: String,
        scheme: &'static str,
        needs: &'static str,
    },
    InvalidId {
        name: String,
        id: String,
        format: String,
    },
    NotUlid {
        id: String,
        hint: String,
    },
    UnknownRole(String),
    UnknownTable(u32),
    NotATable(String),
    UnknownColumn {
        table: String,
        column: String,
    },
    ColumnType {
        column: String,
        found: String,
        wanted: &'static str,
    },
    GeneratedColumn(String),
    Trigger(&'static str),

    // Generators.
    UnknownGenerator(String),
    DuplicateGenerator(String),
    StillNamed {
        name: String,
        user: String,
    },
    FormatsOverlap {
        name: String,
        format: String,
        former: String,
        id: String,
    },
    MeetsRolledBack {
        name: String,
        format: String,
        id: String,
    },
    ReservationsNotCommitted,
    UnknownZone(String),
    RestartRefused(&'static str),
    CountDoesNotFit {
        name: String,
        value: Value,
        limit: Value,
    },
    /// An error that concerns one of a generator's scopes.
    InScope {
        scope: String,
        cause: Box<Error>,
    },
    ScopeChanged {
        name: String,
        scope: String,
    },
    OtherDefinition {
        name: String,
        scope: Option<String>,
    },
    UnsafeChange {
        name: String,
        option: &'static str,
    },
    Unsupported {
        function: &'static str,
        name: String,
        why: &'static str,
        hint: &'static str,
    },
    Exhausted {
        name: String,
        limit: Value,
        range_start: Option<Value>,
    },
    NoRoomForRun {
        name: String,
        count: i64,
        highest: Value,
    },
    IdTooLong {
        id: String,
        most: i64,
    },
    IdTooLarge(String),
    NodeTooLarge {
        node: i64,
        most: i64,
        place: String,
    },
    OutsideEpoch {
        layout: String,
        is_spent: bool,
    },

    // Gapless counters and attached columns. A `column` is described with its table.
    NestedDraw(String),
    CounterMoved(String),
    DrawnWhileWritten(String),
    CannotAttach {
        column: String,
        why: &'static str,
        hint: &'static str,
    },
    AttachedElsewhere {
        column: String,
        table: String,
    },
    StillAttached {
        name: String,
        column: String,
    },
    BrokenAttachment,
    PartitionDisabled {
        column: String,
        partition: String,
    },
    CannotFollow {
        name: String,
        id: String,
        column: String,
        hint: String,
    },
    NoRoomAfter {
        column: String,
        id: String,
    },
    Unnumbered {
        column: String,
        count: u64,
    },
    OutOfOrder {
        column: String,
        date: Date,
        latest: Date,
    },
    Redated {
        column: String,
        id: String,
    },
    HoldsNumbers {
        what: &'static str,
        column: String,
        id: String,
    },
    AmbiguousYear {
        date: Date,
        format: String,
        read_as: i32,
    },
    SuppliedValue {
        column: String,
        id: String,
    },
    DeleteRefused {
        column: String,
        id: String,
    },
    ChangedByLaterTrigger {
        column: String,
        id: String,
    },
    ColumnTooSmall {
        column: String,
        id: String,
        is_integer: bool,
    },
    EmptyScopeColumn(String),
    NumberNotStored(String),
    ScopeNotStored(String),
    NotIssued {
        name: String,
        id: String,
    },
    TableChanged(String),

    // Reading IDs, taking them over, and rewinding.
    AmbiguousId {
        id: String,
        ids: [String; 2],
    },
    UntraceableId {
        id: String,
        format: String,
    },
    NumberHeld {
        id: String,
        column: String,
    },
    LikelyTypo {
        id: String,
        column: String,
        highest: Value,
        next: Value,
    },
    CouldBeIssued {
        name: String,
        id: String,
        column: String,
    },
    NoJump {
        name: String,
        last: Value,
    },
    JumpFromElsewhere {
        name: String,
        note: String,
    },

    // Who is calling, and where.
    NotOwner(String),
    OwnerNotManager {
        table: String,
    },
    ReadOnly(&'static str),
    InParallel,
    NotCreator,
    NotManager {
        action: &'static str,
        name: String,
    },
    NotUser(String),
    NotMonitor {
        action: &'static str,
    },
    NotSuperuser(String),
    NotInRole {
        name: String,
        role: String,
    },
    RowsHidden(String),
    RejectedSetting(&'static str),

    // The installation.
    NoCatalog,
    /// The version that the database has.
    OtherVersion(String),
    DamagedColumn(String),
    Corrupt {
        name: String,
        why: String,
    },
    HorizonTooFar {
        sequence: &'static str,
        hours: i64,
    },
    RepeatedHour(String),
    AlwaysStale(String),
    LibraryReplaced,
    OutOfMemory,
    NoRoomForCounter,
    WorkerUnavailable {
        name: String,
    },
    File {
        path: String,
        cause: std::io::Error,
    },
    Worker {
        on_hub: bool,
        code: String,
        message: String,
        hint: String,
    },

    // Several servers.
    OnMember(String),
    NotJoined {
        name: String,
    },
    NotShareable {
        name: String,
    },
    Retired {
        name: String,
    },
    NodeNotClaimed {
        node: i64,
        claimed: i64,
    },
    NodeOfMember {
        node: i64,
    },
    CatalogLockedOnMember {
        name: String,
    },
    HubUnavailable {
        name: String,
        why: &'static str,
    },
    HubSilent,
    /// An error that the hub or `postgres_fdw` raised.
    Relayed(Report),
}

#[derive(Debug)]
pub enum FormatFault {
    UnmatchedBrace(char),
    NoCounter,
    BadWidth { field: String, most: usize },
    BadCounter,
    PictureTooLarge,
    UnknownField(String),
    UnknownScheme { name: String, known: String },
    BareScheme(String),
    NothingToCheck,
    ChecksCoverEachOther,
    NoValidCode { scheme: &'static str, needs: &'static str },
    Repeated(String),
    WeekWithCalendarYear,
    SecondsWithoutMinutes,
    PeriodNotShown(Reset),
    TwoVariableFields,
    RomanMonthRunsOn,
}

/// An error as the server reports it.
#[derive(Clone, Debug)]
pub struct Report {
    pub code: String,
    pub message: String,
    pub hint: String,
}

pub fn within_limit(what: &'static str, text: &str, most: usize) -> Result<()> {
    if text.len() <= most {
        return Ok(());
    }
    Err(Error::TooLong { what, text: excerpt(text), most }.into())
}

/// Enough of a value to recognise it by.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(300) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

impl Error {
    pub fn option(option: &'static str, value: impl Display, hint: impl Into<String>) -> Box<Self> {
        Self::Option { option, value: excerpt(&value.to_string()), hint: hint.into() }.into()
    }
}
