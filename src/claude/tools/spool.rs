//! A command's whole output.
//!
//! Of a command that fails, Claude Code keeps 10,000 characters from near the start and deletes
//! the rest, which is where a test run says what went wrong. It spools each command's output to
//! a file first, so we hold those files open while one of pi's commands runs.

use crate::environment::Environment;
use crate::storage::create_private_dir;
use crate::sync::Shared;
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const MOST_OUTPUT_BYTES: u64 = 16 << 20;
const MOST_FILES_HELD: usize = 64;
const CUT_MARK: &str = " characters truncated] ...";

#[derive(Clone, Default)]
pub struct Spool {
    watching: Shared<Option<(PathBuf, RecommendedWatcher)>>,
    held: Shared<Held>,
}

#[derive(Default)]
struct Held {
    commands: usize,
    files: Vec<File>,
}

/// Files are held until the last of these is dropped.
pub struct Watch(Shared<Held>);

impl Spool {
    pub(super) fn watch(&self, environment: &Environment) -> Watch {
        let dir = environment
            .get("CLAUDE_CODE_CHILD_NOTES_DIR")
            .map(|notes| Path::new(notes).with_file_name("tasks"));
        let mut watching = self.watching.lock();
        if let Some(dir) = dir.filter(|dir| watching.as_ref().is_none_or(|(watched, _)| watched != dir)) {
            *watching = self.watcher(&dir).ok().map(|watcher| (dir, watcher));
        }
        self.held.lock().commands += 1;
        Watch(self.held.clone())
    }

    fn watcher(&self, dir: &Path) -> anyhow::Result<RecommendedWatcher> {
        let held = self.held.clone();
        let hold = move |event: notify::Result<notify::Event>| {
            let mut held = held.lock();
            let paths = event.into_iter().flat_map(|event| event.paths);
            for path in paths.filter(|path| path.symlink_metadata().is_ok_and(|found| found.is_file())) {
                if held.commands > 0 {
                    held.files.extend(File::open(path));
                }
            }
            let surplus = held.files.len().saturating_sub(MOST_FILES_HELD);
            held.files.drain(..surplus);
        };
        create_private_dir(dir)?;
        let mut watcher =
            RecommendedWatcher::new(hold, Config::default().with_event_kinds(EventKindMask::CREATE))?;
        watcher.watch(dir, RecursiveMode::NonRecursive)?;
        Ok(watcher)
    }
}

impl Watch {
    /// The output that Claude Code trimmed or cut to `shown`, if no other output fits it as well.
    pub(super) fn whole(&self, shown: &str) -> Option<String> {
        let kept = shown
            .split_once(CUT_MARK)
            .and_then(|(head, tail)| Some((head.rsplit_once("... [")?.0.trim(), tail.trim())));
        let fits = |file: &File| match kept {
            Some((head, tail)) => {
                let start = read_at(file, 0, 1 << 20).ok()?;
                (start.trim_start().starts_with(head) && start.contains(tail))
                    .then(|| read_output(file).ok())?
            }
            None if file.metadata().ok()?.len() > shown.len() as u64 + 4096 => None,
            None => read_output(file).ok().filter(|output| output.trim() == shown.trim()),
        };
        let mut found: Vec<_> = self.0.lock().files.iter().filter_map(fits).collect();
        found.dedup();
        found.pop().filter(|_| found.is_empty())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut held = self.0.lock();
        held.commands -= 1;
        if held.commands == 0 {
            held.files.clear();
        }
    }
}

fn read_at(file: &File, start: u64, most: u64) -> std::io::Result<String> {
    let mut bytes = vec![0; file.metadata()?.len().saturating_sub(start).min(most) as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(super) fn read_tail(file: &File, most: u64) -> std::io::Result<String> {
    read_at(file, file.metadata()?.len().saturating_sub(most), most)
}

pub(super) fn read_output(file: &File) -> std::io::Result<String> {
    let (tail, length) = (read_tail(file, MOST_OUTPUT_BYTES)?, file.metadata()?.len());
    Ok(match length.saturating_sub(MOST_OUTPUT_BYTES) {
        0 => tail,
        skipped => format!("[The first {skipped} bytes of the output are left out.]\n{tail}"),
    })
}
