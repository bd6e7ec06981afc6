//! Keeping a racer, and the commands that test its work, to its own copy.

use crate::os::environment::Environment;
use crate::os::storage::entries;
use crate::pi::operation::Operation;
use crate::pi::paths::{real, resolve};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

/// These may lead to the project's own code or packages, as when its virtual environment is active.
const SEARCH_VARIABLES: [&str; 6] =
    ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "UV_PROJECT_ENVIRONMENT", "PYTHONHOME"];

pub struct Confinement {
    root: PathBuf,
    copy: PathBuf,
    /// What a command in the copy needs changed in its environment.
    pub variables: Vec<(String, String)>,
}

/// Where `text` names `root`, or a path in it that is not in `copy`.
fn mentions(text: &str, root: &str, copy: &str) -> Vec<usize> {
    let is_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let is_whole =
        |at: usize, path: &str| text[at..].strip_prefix(path).is_some_and(|rest| !rest.starts_with(is_name));
    let starts = text.match_indices(root).map(|(at, _)| at);
    starts
        .filter(|at| !text[..*at].ends_with(is_name) && is_whole(*at, root) && !is_whole(*at, copy))
        .collect()
}

/// `text` with the copy's path wherever it has the project's.
pub fn relocated(text: &str, root: &Path, copy: &Path) -> String {
    let root = root.to_string_lossy();
    let copy = copy.to_string_lossy();
    let text = replaced(text, &root, &copy);
    // On macOS, /tmp and /var are links to folders in /private.
    match (root.strip_prefix("/private"), copy.strip_prefix("/private")) {
        (Some(root), Some(copy)) if root.starts_with("/tmp/") || root.starts_with("/var/") => {
            replaced(&text, root, copy)
        }
        _ => text,
    }
}

fn replaced(text: &str, root: &str, copy: &str) -> String {
    let mut text = text.to_owned();
    for at in mentions(&text, root, copy).into_iter().rev() {
        text.replace_range(at..at + root.len(), copy);
    }
    text
}

/// The project's folders that an active environment elsewhere has installed as editable.
fn editable_folders(root: &Path, environment: &Environment) -> Vec<String> {
    let active =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| environment.get(name)).map(Path::new);
    let pythons =
        active.filter(|folder| !folder.starts_with(root)).flat_map(|folder| entries(&folder.join("lib")));
    let files = pythons.flat_map(|python| entries(&python.join("site-packages")));
    let lists = files.filter(|file| file.extension().is_some_and(|end| end == "pth"));
    let lists: Vec<_> = lists.filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    lists
        .iter()
        .flat_map(|list| list.lines())
        .filter(|line| Path::new(line).starts_with(root))
        .map(Into::into)
        .collect()
}

/// In a shared folder, cargo would take one candidate's build for another's.
fn shares_cargo_builds(root: &Path, environment: &Environment) -> bool {
    let home = environment.expand(environment.get("CARGO_HOME").unwrap_or("~/.cargo"));
    let folders = root.ancestors().map(|folder| folder.join(".cargo")).chain([home]);
    let mut files = folders.flat_map(|folder| ["config.toml", "config"].map(|name| folder.join(name)));
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"].iter().any(|name| environment.get(name).is_some())
        || files.any(|file| std::fs::read_to_string(file).is_ok_and(|text| text.contains("target-dir")))
}

impl Confinement {
    pub fn new(root: &Path, copy: &Path, environment: &Environment) -> Self {
        let mut own = environment.clone();
        let mut editable = editable_folders(root, environment);
        if !editable.is_empty() {
            editable.extend(environment.get("PYTHONPATH").map(String::from));
            own.0.insert("PYTHONPATH".into(), editable.join(":"));
        }
        let moved = |entry: &str| {
            let moved = relocated(entry, root, copy);
            if Path::new(&moved).exists() { moved } else { entry.into() }
        };
        let mut variables = vec![];
        for (name, value) in SEARCH_VARIABLES.into_iter().filter_map(|name| Some((name, own.get(name)?))) {
            let changed = Vec::from_iter(value.split(':').map(moved)).join(":");
            if changed != value {
                variables.push((name.into(), changed));
            }
        }
        let is_rust = entries(root).chain([root.into()]).any(|folder| folder.join("Cargo.toml").exists());
        if is_rust && shares_cargo_builds(root, environment) {
            variables
                .push(("CARGO_TARGET_DIR".into(), copy.with_extension("target").to_string_lossy().into()));
        }
        Self { root: root.into(), copy: copy.into(), variables }
    }

    pub fn relocate(&self, text: &str) -> String {
        relocated(text, &self.root, &self.copy)
    }

    /// The user's file that this one of the copy stands for.
    pub fn original_of(&self, path: &Path) -> Option<PathBuf> {
        Some(self.root.join(real(path).strip_prefix(&self.copy).ok()?))
    }

    /// Refuses a change to the user's files or another racer's, and a command that names them.
    pub fn permit(&self, operation: &Operation, cwd: &Path, environment: &Environment) -> Result<()> {
        let (path, command) = match operation {
            Operation::Write { path, .. } | Operation::Edit { path, .. } => (Some(path.as_str()), None),
            Operation::Bash(bash) => (None, Some(bash.command.as_str())),
            // In the terminal these are pi's own.
            Operation::Foreign { name, input } if name == "write" || name == "edit" => {
                (input["path"].as_str(), None)
            }
            Operation::Foreign { name, input } if name == "bash" => (None, input["command"].as_str()),
            _ => (None, None),
        };
        // pi drops the `@` of a mention.
        let target = path.map(|path| real(&resolve(path.trim_start_matches('@'), cwd, environment)));
        let strays = target
            .is_some_and(|target| target.starts_with(&self.root) && !target.starts_with(&self.copy))
            || command.is_some_and(|command| self.relocate(command) != command);
        ensure!(
            !strays,
            "Refused: that names the user's own files in {}. Use the same path in your copy, {}.",
            self.root.display(),
            self.copy.display()
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn moved(text: &str) -> String {
        relocated(text, Path::new("/app"), Path::new("/app/c-1"))
    }

    #[test]
    fn only_the_projects_own_path_is_moved() {
        assert_eq!(
            moved("#!/app/bin/python '/app' file:///app"),
            "#!/app/c-1/bin/python '/app/c-1' file:///app/c-1"
        );
        let others = "src/app/x /apple /app.old ./app /app/c-1/x";
        assert_eq!(moved(others), others);
    }

    #[test]
    fn both_of_macos_names_for_a_temporary_folder_are_moved() {
        let moved = relocated(
            "/tmp/app/a /private/tmp/app/b",
            "/private/tmp/app".as_ref(),
            "/private/tmp/app/c".as_ref(),
        );
        assert_eq!(moved, "/tmp/app/c/a /private/tmp/app/c/b");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn moving_twice_is_moving_once(text in "(/app|/c-1|/|é| |:|x){0,12}") {
            prop_assert_eq!(moved(&moved(&text)), moved(&text));
        }
    }
}
