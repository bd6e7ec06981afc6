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
        Ok(link) if listed.is_some() => {
            Finding::fine(CHECK, format!("{}, which follows updates", link.display()))
        }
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
