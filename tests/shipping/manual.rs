//! The SQL examples in the README and in docs/.

use std::fs;
use std::path::Path;

use segid_tests::{Cluster, CommandExt, Database, concurrently, repository};

/// The page's `sql` blocks, without those under a `<!-- not run: reason -->` line. Each is padded
/// with the newlines since the one before, so that psql's line numbers are the page's.
fn examples(page: &str) -> Vec<String> {
    let (mut blocks, mut block) = (Vec::new(), String::new());
    let (mut inside, mut previous) = (false, "");
    for line in page.lines() {
        match line.trim() {
            "```sql" => inside = !previous.trim().starts_with("<!-- not run: "),
            "```" if inside => {
                inside = false;
                blocks.push(std::mem::take(&mut block));
            }
            _ if inside => block += line,
            _ => {}
        }
        block.push('\n');
        previous = line;
    }
    blocks
}

fn examples_in(page: &Path) -> Vec<String> {
    examples(&fs::read_to_string(page).unwrap())
}

/// Runs the README's first example, which must leave a working extension behind.
pub fn run_first_example(db: &Database) {
    db.psql(&examples_in(&repository().join("README.md"))[0]);
    assert_eq!(db.psql("SELECT length(next_business_id('BL')), snowflake_id() > 0"), "22|t\n");
}

#[test]
fn the_first_example_runs_in_an_empty_database() {
    run_first_example(&Database::empty());
}

#[test]
fn every_page_runs_from_top_to_bottom() {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let scripts = pages
        .chain([repository().join("README.md")])
        .map(|page| (examples_in(&page).concat(), page))
        .filter(|(script, _)| !script.is_empty());

    // A cluster each, since a page may create roles or change settings.
    let results = concurrently(scripts, |(script, page)| {
        let db = Cluster::new().create_empty_database();
        let mut psql = db.command("psql");
        psql.args(["-q", "-v", "ON_ERROR_STOP=1", "-o", "/dev/null", "-f-"]).input(&script);
        psql.try_run().err().map(|failure| format!("{}: {failure}", page.display()))
    });
    assert!(results.len() > 1, "found no examples in docs/");
    let failures: Vec<_> = results.into_iter().flatten().collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn only_unmarked_sql_blocks_count_as_examples() {
    let page =
        "```sql\na\n```\n```text\nb\n```\n<!-- not run: fails -->\n```sql\nc\n```\n```sql\nd\n```";
    assert_eq!(examples(page), ["\na\n", "\n\n\n\n\n\n\n\n\nd\n"]);
}

#[test]
fn every_test_that_the_guarantees_cite_exists() {
    let page = fs::read_to_string(repository().join("docs/guarantees.md")).unwrap();
    let mut grep = std::process::Command::new("grep");
    let functions =
        grep.args(["-rhoE", r"fn \w+\(", "src", "tests"]).current_dir(repository()).run();
    let is_test_name =
        |code: &&str| code.matches('_').count() >= 4 && !code.contains([' ', '.', '/']);
    let cited: Vec<_> = page.split('`').skip(1).step_by(2).filter(is_test_name).collect();
    assert!(cited.len() > 40, "{cited:?}");
    let missing: Vec<_> =
        cited.iter().filter(|name| !functions.contains(&format!("fn {name}("))).collect();
    assert!(missing.is_empty(), "{missing:#?}");
}
