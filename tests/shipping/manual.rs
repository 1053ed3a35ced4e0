//! The SQL examples in the README and in docs/.

use std::fs;
use std::path::{Path, PathBuf};

use segid_tests::{Cluster, CommandExt, Database, concurrently, repository};

/// The page's `sql` blocks, without those under a `<!-- not run: reason -->` line. Each is padded
/// with the newlines since the one before, so that psql's line numbers are the page's.
pub fn examples(page: &str) -> Vec<String> {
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

pub fn examples_in(page: &Path) -> Vec<String> {
    examples(&fs::read_to_string(page).unwrap())
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.chain([repository().join("README.md")])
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
    let scripts = pages()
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
fn every_test_that_is_cited_for_a_promise_exists() {
    let page = fs::read_to_string(repository().join("tests/README.md")).unwrap();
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

#[test]
fn every_example_of_a_default_that_draws_is_not_null() {
    let mut count = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let draws = |part: &&str| {
            ["next_business_id", "snowflake_id", "segid."]
                .iter()
                .any(|name| part.contains(&format!("DEFAULT {name}")))
        };
        for column in
            text.split([',', '\n']).filter(draws).filter(|part| !part.contains("SET DEFAULT"))
        {
            count += 1;
            let is_not_null = column.contains("NOT NULL") || column.contains("PRIMARY KEY");
            assert!(is_not_null, "a client that sends NULL gets no ID in {page:?}: {column}");
        }
    }
    assert!(count > 5, "found only {count} defaults");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for page in
        pages().chain(["CHANGELOG.md", "tests/README.md"].map(|name| repository().join(name)))
    {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.clone() } else { page.with_file_name("").join(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == wanted
                })
            };
            assert!(target.exists() && (wanted.is_empty() || has_heading()), "{link} in {page:?}");
        }
    }
}
