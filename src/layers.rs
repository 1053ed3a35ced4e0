//! Tests that no modules of this crate use each other in a cycle, and that the layers keep their
//! order. They read the paths that the source files name.
//!
//! Within each folder, every file and every subfolder is one node, and so is the folder's `mod.rs`.
//! So a file must not use something from a `mod.rs` that in turn uses or re-exports that file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The layers, lowest first. Any other module is pure Rust, and lies below them all.
const LAYERS: [&str; 11] = [
    "pg", "catalog", "gapless", "counter", "hub", "worker", "clock", "draw", "columns", "manage",
    "api",
];

/// A module's path from the root of the crate.
type Module = Vec<String>;
type Sources = BTreeMap<Module, String>;

fn read_sources() -> Sources {
    fn read(folder: &Path, module: &[String], sources: &mut Sources) {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap();
            let child = [module, &[name.to_owned()]].concat();
            if path.is_dir() {
                read(&path, &child, sources);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let module = if matches!(name, "mod" | "lib") { module.to_vec() } else { child };
                sources.insert(module, fs::read_to_string(&path).unwrap());
            }
        }
    }
    let mut sources = Sources::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut sources);
    sources
}

/// The words and punctuation of a file, without its comments and its inline tests.
fn tokens(source: &str) -> Vec<&str> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut rest) = (vec![], code.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = match first {
            _ if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            _ if rest.starts_with("::") => 2,
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        tokens.extend(Some(&rest[..length]).filter(|token| !token.starts_with("//")));
        rest = rest[length..].trim_start();
    }
    tokens
}

/// Reads one path, such as `super::a::{self, b::C}`, and adds each path that it stands for.
fn read_path(tokens: &mut &[&str], mut path: Module, found: &mut Vec<Module>) {
    while let Some(&token) = tokens.split_off_first() {
        match token {
            "{" => loop {
                read_path(tokens, path.clone(), found);
                // This skips a renaming with `as`.
                let end = tokens.iter().position(|token| matches!(*token, "," | "}")).unwrap();
                *tokens = &tokens[end..];
                if let [",", "}", rest @ ..] | ["}", rest @ ..] = *tokens {
                    return *tokens = rest;
                }
                *tokens = &tokens[1..];
            },
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            "self" => {}
            name => path.push(name.into()),
        }
        let ["::", rest @ ..] = *tokens else { break };
        *tokens = rest;
    }
    found.push(path);
}

/// Each pair of a module and another module that it names.
fn uses(sources: &Sources) -> BTreeSet<(Module, Module)> {
    let mut uses = BTreeSet::new();
    for (module, source) in sources.iter().filter(|(module, _)| **module != ["layers"]) {
        let (tokens, mut paths) = (tokens(source), vec![]);
        let mut rest = &tokens[..];
        while let Some(&first) = rest.first() {
            let before = &tokens[..tokens.len() - rest.len()];
            let begins_path =
                rest.get(1) == Some(&"::") && !matches!(before, [.., "::"] | [.., "(", "in"]);
            let is_relative = matches!(first, "crate" | "super" | "self")
                || sources.contains_key(&[&module[..], &[first.to_owned()]].concat());
            // A file may have imported one of the folders that it lies in.
            let folder = module.iter().rev().skip(1).rposition(|name| name == first);
            match folder {
                _ if begins_path && is_relative => read_path(&mut rest, module.clone(), &mut paths),
                Some(steps) if begins_path => {
                    read_path(&mut rest, module[..module.len() - steps - 2].to_vec(), &mut paths);
                }
                _ => rest = &rest[1..],
            }
        }
        for mut path in paths {
            while !sources.contains_key(&path) {
                path.pop();
            }
            uses.extend((path != *module).then(|| (module.clone(), path)));
        }
    }
    uses
}

/// One of the cycles, if there is any.
fn find_cycle(sources: &Sources) -> Option<Vec<String>> {
    let mut graph: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (from, to) in uses(sources) {
        let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let node = |module: &Module| match module.get(..=common) {
            Some(sibling) => sibling.join("::"),
            None => module.join("::") + "::mod",
        };
        graph.entry(node(&from)).or_default().insert(node(&to));
    }
    // A node that leads to no other node is in no cycle. From any that then remain, a walk must
    // come back on itself.
    while let Some(end) = graph.iter().find(|(_, to)| !to.iter().any(|to| graph.contains_key(to))) {
        graph.remove(&end.0.clone());
    }
    let mut walk = vec![graph.keys().next()?.clone()];
    loop {
        let next = graph[walk.last()?].iter().find(|to| graph.contains_key(*to))?;
        if let Some(start) = walk.iter().position(|node| node == next) {
            return Some(walk.split_off(start));
        }
        walk.push(next.clone());
    }
}

/// The uses of a higher layer by a lower one.
fn upward_uses(sources: &Sources) -> Vec<String> {
    let layer = |module: &Module| {
        let path = module.join("::") + "::";
        LAYERS.iter().position(|layer| path.starts_with(&format!("{layer}::")))
    };
    let upward = uses(sources).into_iter().filter(|(from, to)| layer(from) < layer(to));
    upward.map(|(from, to)| format!("{} uses {}", from.join("::"), to.join("::"))).collect()
}

/// The real sources, with `code` added to one module.
fn planted(module: &str, code: &str) -> Sources {
    let mut sources = read_sources();
    let module: Module = module.split("::").map(String::from).collect();
    sources.get_mut(&module).unwrap().insert_str(0, code);
    sources
}

#[test]
fn no_modules_use_each_other_in_a_cycle() {
    assert_eq!(find_cycle(&read_sources()), None, "each of these uses the next");
}

#[test]
fn each_layer_uses_only_those_below_it() {
    assert_eq!(upward_uses(&read_sources()), [""; 0]);
}

#[test]
fn a_planted_cycle_is_found_however_it_is_written() {
    for (module, code) in [
        ("error", "use crate::format::template::Field;"),
        ("counter::gate", "use super::{buffer::{Run as R, Span}, state::{self,},};"),
        ("counter::gate", "fn f() { super::local_window::LocalWindow::new() }"),
        ("counter::gate", "use crate::counter; type T = counter::state::Window;"),
        ("generator::rules", "use super::Spec;"),
        ("counter::shared", "use crate::counter::adjust;"),
    ] {
        assert!(find_cycle(&planted(module, code)).is_some(), "{code}");
    }
    assert_eq!(find_cycle(&planted("error", "// See crate::format::template.\n")), None);
}

#[test]
fn a_planted_use_of_a_higher_layer_is_found() {
    let sources = planted("worker::submit", "use crate::clock::reset;");
    assert_eq!(upward_uses(&sources), ["worker::submit uses clock::reset"]);
    assert_eq!(upward_uses(&planted("hash", "use crate::pg::Oid;")), ["hash uses pg"]);
}
