//! The direction of imports, as `docs/architecture.md` gives it.

use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each part imports only from those before it.
const PARTS: [&str; 10] =
    ["text", "os", "run", "pi", "records", "engine", "workflows", "commands", "claude", "cli"];

/// Files that are no part of the library.
const OTHERS: [&str; 4] = ["lib", "main", "testing", "wire_tests"];

type Module = Vec<String>;

/// Each module's source, without its comments and its tests.
fn sources() -> BTreeMap<Module, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for entry in ignore::Walk::new(&root).flatten() {
        let name = entry.path().strip_prefix(&root).unwrap().to_string_lossy();
        let Some(name) = name.strip_suffix(".rs") else { continue };
        if OTHERS.contains(&name) || name.ends_with("tests") {
            continue;
        }
        let whole = std::fs::read_to_string(entry.path()).unwrap();
        let code = whole.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        sources.insert(name.trim_end_matches("/mod").split('/').map(String::from).collect(), code.join("\n"));
    }
    sources
}

/// Each module, with each path that it names.
fn imports() -> Vec<(Module, Module)> {
    let paths = Regex::new(r"\b(crate|super)((?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let mut imports = vec![];
    for (module, code) in sources() {
        for found in paths.captures_iter(&code) {
            let start = if &found[1] == "super" { &module[..module.len() - 1] } else { &[] };
            for item in found.get(3).map_or("", |items| items.as_str()).split(',') {
                let rest =
                    found[2].split("::").chain(item.trim().split("::")).filter(|name| !name.is_empty());
                imports.push((module.clone(), start.iter().cloned().chain(rest.map(String::from)).collect()));
            }
        }
    }
    assert!(imports.len() > 500, "the imports were not found");
    imports
}

#[test]
fn each_part_imports_only_from_those_below_it() {
    let rank = |module: &Module| PARTS.iter().position(|part| module.first().is_some_and(|own| own == part));
    for (module, import) in imports() {
        assert!(rank(&module).is_some(), "{} is in no part", module.join("/"));
        assert!(rank(&import) <= rank(&module), "{} imports {}", module.join("/"), import.join("::"));
    }
}

#[test]
fn the_modules_of_a_folder_form_no_circle() {
    let mut edges = BTreeSet::new();
    for (module, import) in imports() {
        let shared = module.iter().zip(&import).take_while(|(own, other)| own == other).count();
        if let (Some(from), Some(to)) = (module.get(..=shared), import.get(..=shared)) {
            edges.insert((from.join("/"), to.join("/")));
        }
    }
    // An edge of a circle leads to a module that imports, from one that is imported.
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| {
            before.iter().any(|edge| edge.0 == *to) && before.iter().any(|edge| edge.1 == *from)
        });
        if edges == before {
            break;
        }
    }
    assert!(edges.is_empty(), "these imports form a circle: {edges:#?}");
}

#[test]
fn a_run_does_no_input_or_output() {
    let io = Regex::new(r"std::(fs|io|net|process)|tokio").unwrap();
    for (module, code) in sources() {
        assert!(module[0] != "run" || !io.is_match(&code), "{} does I/O", module.join("/"));
    }
}
