//! Words for a POSIX shell.

/// Single quotes only: Claude Code asks about a command whose quoting it finds involved.
pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// The start of a command that sets `variables`; empty if there are none.
pub fn exports(variables: &[(String, String)]) -> String {
    variables.iter().map(|(name, value)| format!("export {name}={} && ", quoted(value))).collect()
}
