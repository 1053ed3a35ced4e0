//! Whether an attached column suits its generator. What would make every insert fail is refused
//! when the column is attached, or when the generator is altered.

use super::fields::Fields;
use crate::api::options;
use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::pg::column::Kind;
use crate::pg::report;
use crate::pg::user_table::Table;
use crate::time::calendar::Part;

/// It stands for any scope, since none makes an ID shorter or less of a number.
const SHORTEST_SCOPE: &str = "1";

/// Checks the columns that `segid.attach` was given.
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
        generator.check_numeric(any_scope(generator))?;
        // This is no refusal, since the counter may be past its padding already.
        if let Ok(first) = options::sample(generator, Some(any_scope(generator)))
            && let Err(error) = generator.check_leading_zero(first.as_bytes())
        {
            let message = format!("inserts will fail while IDs start with a zero, as {first} does");
            report::warning(message, &error.report().hint);
        }
    }
    require_room(generator, None, table, fields)
}

/// Refuses a numbered column that cannot hold the first ID of this scope, or else of any.
pub fn require_room(
    generator: &Generator,
    scope: Option<&str>,
    table: Table,
    fields: &Fields,
) -> Result<()> {
    let (column, scope) = (fields.numbered(), scope.unwrap_or(any_scope(generator)));
    match options::sample(generator, Some(scope)) {
        Ok(id) if !column.has_room_for(&id) => {
            let is_integer = column.kind() == Kind::Integer;
            Err(Error::ColumnTooSmall { column: fields.describe(table), id, is_integer }.into())
        }
        // A check scheme may need a longer scope, and then there is no ID to judge by.
        _ => Ok(()),
    }
}

fn any_scope(generator: &Generator) -> &'static str {
    if generator.spec.scoped { SHORTEST_SCOPE } else { "" }
}
