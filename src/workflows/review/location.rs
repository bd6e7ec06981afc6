//! Checking where a finding points.

use super::diff::FileDiff;
use super::finding::Finding;
use crate::text::counted;
use std::io::BufRead;
use std::path::{Component, Path, PathBuf};

pub struct Tree {
    pub root: PathBuf,
    /// Where the reviewer worked.
    pub cwd: PathBuf,
    pub changed: Vec<FileDiff>,
}

impl Tree {
    /// Spells the file from the root and notes a location that is not there. The finding stays
    /// either way: the fault may be real.
    pub fn check(&self, finding: &mut Finding) {
        let Some(path) = self.find(&finding.file) else {
            let problem = if finding.file.is_empty() {
                "the reviewer gave none"
            } else {
                "no such file in the repository"
            };
            finding.location_problem = Some(problem.into());
            return;
        };
        let lines = self.count_lines(&path);
        let diff = self.diff_of(&path);
        let exists = |line| line <= lines.max(1) || diff.is_some_and(|diff| diff.shows_line(line));
        match finding.line_start.zip(finding.line_end) {
            Some((start, _)) if !exists(start) => {
                finding.location_problem = Some(format!("the file has {}", counted(lines, "line")));
            }
            Some((start, end)) if !exists(end) => finding.line_end = Some(lines.max(start)),
            _ => {}
        }
        finding.file = path.to_string_lossy().into();
    }

    fn diff_of(&self, path: &Path) -> Option<&FileDiff> {
        self.changed.iter().find(|file| file.path == path)
    }

    fn find(&self, named: &str) -> Option<PathBuf> {
        let without_side = named.strip_prefix("a/").or(named.strip_prefix("b/")).unwrap_or(named);
        let readings = [self.root.join(named), self.cwd.join(named), self.root.join(without_side)];
        readings.iter().find_map(|full| {
            let path: PathBuf = full.strip_prefix(&self.root).ok()?.components().collect();
            let stays_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            let changed = self.changed.iter().find(|file| file.path == path || file.old_path == path);
            match changed {
                Some(file) if !full.is_file() => Some(file.path.clone()),
                _ => (stays_inside && full.is_file()).then_some(path),
            }
        })
    }

    fn count_lines(&self, path: &Path) -> usize {
        let full = self.root.join(path);
        if !full.is_file() {
            return 0;
        }
        let Ok(file) = std::fs::File::open(full) else { return 0 };
        std::io::BufReader::new(file).split(b'\n').map_while(Result::ok).count()
    }
}
