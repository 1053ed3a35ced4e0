//! Whether an attached column suits its generator.

use super::fields::Fields;
use crate::draw::sample::sample;
use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::pg::column::Kind;
use crate::pg::report;
use crate::pg::user_table::Table;
use crate::time::calendar::Part;

/// Refuses columns for `segid.attach` with which every insert would fail.
pub fn check(generator: &Generator, table: Table, fields: &Fields) -> Result<()> {
    let name_of = |&index: &usize| fields.columns()[index].name.as_str();
    generator.scope(fields.roles().scopes.first().map(name_of))?;
    if let Some(column) = fields.roles().date.as_ref().map(name_of)
        && generator.template.parts().any(Part::is_time_of_day)
    {
        let hint = "The format shows the time of the draw. Leave date_col out.";
        return Err(Error::option("date_col", column, hint));
    }
    if fields.numbered().kind() == Kind::Integer {
        let scope = if generator.spec.scoped { "1" } else { "" };
        generator.check_numeric(scope)?;
        // This is no refusal, since the counter may be past its padding already.
        if let Ok(first) = sample(generator, Some(scope))
            && let Err(error) = generator.check_leading_zero(first.as_bytes())
        {
            let message = format!("inserts will fail while IDs start with a zero, as {first} does");
            report::warning(message, &error.report().hint);
        }
    }
    check_room(generator, None, table, fields)
}

/// Refuses a numbered column that cannot hold the first ID of this scope, or else of any.
///
/// With scopes it only warns, since the table may be meant for other scopes, whose IDs are shorter.
pub fn check_room(
    generator: &Generator,
    scope: Option<&str>,
    table: Table,
    fields: &Fields,
) -> Result<()> {
    let (column, first) = (fields.numbered(), sample(generator, scope).ok());
    let Some(id) = first.filter(|id| !column.has_room_for(id)) else { return Ok(()) };
    let is_integer = column.kind() == Kind::Integer;
    let error = Error::ColumnTooSmall { column: fields.describe(table), id, is_integer };
    if !generator.spec.scoped {
        return Err(error.into());
    }
    let words = error.report();
    report::warning(words.message, &words.hint);
    Ok(())
}
