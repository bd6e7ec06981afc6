//! Files that a reviewer gets by name only.

use super::diff::FileDiff;
use crate::text::{listed, pattern};

/// A smaller change to a data file may be one that a person made.
const MOST_DATA_BYTES: usize = 16 << 10;

fn is_bulk(file: &FileDiff) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let generated = pattern!(r"(?i)(\.min\.(js|css)|\.(js|css)\.map|\.pb\.(go|cc|h)|_pb2(_grpc)?\.py)$");
    let data = pattern!(r"(?i)\.(csv|tsv|jsonl|ndjson|geojson|log|svg|har|snap|dat)$");
    crate::os::git::is_lock_file(&file.path)
        || generated.is_match(&name)
        || (data.is_match(&name) && file.text.len() > MOST_DATA_BYTES)
}

/// Takes the lines out of the diffs that nobody would read. The notes name all that have none.
pub fn shorten(files: &mut [FileDiff]) -> Vec<String> {
    let mut bulk = vec![];
    let mut binary = vec![];
    for file in files {
        if file.is_binary() {
            binary.push(file.path.clone());
        } else if is_bulk(file)
            && let Some(end) = file.text.find("\n@@ ")
        {
            file.text =
                format!("{}\n[A data, lock or generated file. Its lines are left out.]\n", &file.text[..end]);
            bulk.push(file.path.clone());
        }
    }
    let lists = [("data, lock or generated files", bulk), ("binary or over 2 MiB", binary)];
    let lists = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
    lists.map(|(kind, paths)| format!("Shown by name only, as {kind}: {}", listed(&paths))).collect()
}
