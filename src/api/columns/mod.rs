//! Columns of IDs in users' tables: numbering them, and reading them back.
//!
//! An *attachment* is five triggers that `segid.attach` puts on a table:
//!
//! | Trigger | Fires | Job |
//! |---|---|---|
//! | `number` | Before a row is inserted, or one of the attachment's columns is updated | Draws, and checks a supplied value (`passage.rs`) |
//! | `update` | Before any update | The same, unless `number` has fired |
//! | `stored` | After that, or at the commit | Its condition uses the number. Its function numbers a row that still lacks one (`commit.rs`) |
//! | `deleted` | After a row is deleted | Journals or refuses (`removal.rs`). It also stores the options (`plan.rs`) |
//! | `truncate` | Before a TRUNCATE | The same for all rows |

mod adopt;
mod altered;
mod assign;
mod attach;
mod audit;
mod commit;
mod facts;
mod fields;
mod fit;
mod listing;
mod passage;
mod plan;
mod removal;
mod restore;
mod supplied;
mod trigger_set;
mod triggers;

pub use altered::{after_alteration, after_drop_of_scope};
pub use listing::before_drop;
