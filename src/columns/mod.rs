//! Columns of IDs in users' tables: numbering them, and reading them back.
//!
//! An *attachment* is five triggers that `segid.attach` puts on a table:
//!
//! | Trigger | Fires | Job |
//! |---|---|---|
//! | `number` | Before a row is inserted, or one of the attachment's columns is updated | Draws, and checks a supplied value (`pending_row.rs`) |
//! | `update` | Before any update | The same, unless `number` has fired |
//! | `stored` | After that, or at the commit | Its condition uses the number. Its function numbers a row that still lacks one (`commit.rs`) |
//! | `deleted` | After a row is deleted | Journals or refuses (`removal.rs`). It also stores the options (`plan.rs`) |
//! | `truncate` | Before a TRUNCATE | The same for all rows. Each partition gets one too, named `emptied` |
//!
//! Rows that these do not judge are noted as unread (`unseen.rs`), and the next draw moves the
//! counters past them (`catch_up.rs`). DDL is followed by `sql/82-attachments.sql`.

pub mod adopt;
pub mod altered;
pub mod assign;
pub mod attach;
pub mod attachment;
pub mod audit;
pub mod catch_up;
pub mod commit;
pub mod explanations;
pub mod facts;
pub mod fields;
pub mod findings;
pub mod fit;
pub mod follow;
pub mod holders;
pub mod in_order;
pub mod listing;
pub mod numbered;
pub mod parse;
pub mod pending_row;
pub mod plan;
pub mod ranges;
pub mod reading;
pub mod removal;
pub mod sort_key;
pub mod supplied;
pub mod trigger_set;
pub mod triggers;
pub mod unnumbered;
pub mod unseen;
pub mod void;
pub mod waiting;
