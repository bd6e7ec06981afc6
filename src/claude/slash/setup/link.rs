//! `/pi:setup --install-command`: a link on the user's PATH to the one that `scripts/binary.sh` keeps current.

use crate::commands::doctor::Finding;
use crate::os::environment::Environment;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

const CHECK: &str = "Terminal command";
const FOLDERS: [&str; 3] = ["~/.local/bin", "~/bin", "~/.cargo/bin"];

pub fn install(environment: &Environment) -> Finding {
    let on_path: Vec<_> = std::env::split_paths(environment.get("PATH").unwrap_or_default()).collect();
    let folders = FOLDERS.map(|folder| environment.expand(folder));
    let listed = folders.iter().find(|folder| on_path.contains(folder));
    let folder = listed.unwrap_or(&folders[0]);
    match link(folder, environment) {
        Ok(link) if listed.is_some() => match rival(&link, environment) {
            None => Finding::fine(CHECK, format!("{}, which follows updates", link.display())),
            Some(rival) => Finding::warning(
                CHECK,
                format!("{} is linked, but {} comes first on PATH", link.display(), rival.display()),
                "Remove that one. If cargo installed it, run `cargo uninstall pi-bridge`.",
            ),
        },
        Ok(link) => Finding::warning(
            CHECK,
            format!("{} is linked, but its folder is not on PATH", link.display()),
            "Add `export PATH=\"$HOME/.local/bin:$PATH\"` to your shell's profile.",
        ),
        Err(error) => Finding::problem(
            CHECK,
            format!("not linked: {error:#}"),
            "Move what is in the way, then run /pi:setup --install-command again.",
        ),
    }
}

/// The other program that a shell would run in the link's place.
fn rival(link: &Path, environment: &Environment) -> Option<PathBuf> {
    let first = environment.find_program("pi-bridge").ok()?;
    (first.canonicalize().ok() != link.canonicalize().ok()).then_some(first)
}

fn link(folder: &Path, environment: &Environment) -> Result<PathBuf> {
    let data = environment.get("CLAUDE_PLUGIN_DATA").context("cannot find the plugin's data folder")?;
    let target = Path::new(data).join("bin/pi-bridge");
    ensure!(target.is_file(), "{} is missing", target.display());
    let link = folder.join("pi-bridge");
    if link.canonicalize().ok() == target.canonicalize().ok() {
        return Ok(link);
    }
    // Left by an installation that has been removed.
    if link.is_symlink() && !link.exists() {
        std::fs::remove_file(&link)?;
    }
    let linked = std::fs::create_dir_all(folder).and_then(|()| std::os::unix::fs::symlink(target, &link));
    linked.with_context(|| format!("cannot create {}", link.display()))?;
    Ok(link)
}
