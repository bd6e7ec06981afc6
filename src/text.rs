//! Text as people read it: safe for a terminal, short, and in plain units.

use std::time::Duration;

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($source:literal) => {{
        static COMPILED: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($source).expect("the pattern is valid"));
        &*COMPILED
    }};
}
pub(crate) use pattern;

/// Whether what follows `before` stands in a code block, a code span or quotation marks.
pub fn is_quoted(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_open = |text: &str, mark: &str| text.matches(mark).count() % 2 == 1;
    is_open(before, "```") || is_open(line, "`") || is_open(line, "\"")
}

/// Drops whatever a terminal would obey, keeping line breaks and tabs.
pub fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !(c.is_control() || reorders(c))).collect()
}

/// One printable line of at most `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut line: String = words.skip(1).take(width + 1).collect();
    if line.chars().count() > width {
        line = line.chars().take(width - 1).chain(['…']).collect();
    }
    printable(&line)
}

/// The whole words among the last `limit` bytes. Half of a secret could no longer be redacted.
pub fn last_words(text: &str, limit: usize) -> &str {
    let Some(surplus) = text.len().checked_sub(limit) else { return text };
    text[text.ceil_char_boundary(surplus)..].trim_start_matches(|c: char| !c.is_whitespace())
}

pub fn thousands(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of many paths, and how many more there are.
pub fn listed(paths: &[impl AsRef<std::path::Path>]) -> String {
    const MOST: usize = 20;
    let names = paths.iter().take(MOST).map(|path| printable(&path.as_ref().to_string_lossy()));
    let rest = (paths.len() > MOST).then(|| format!("and {} more", paths.len() - MOST));
    names.chain(rest).collect::<Vec<_>>().join(", ")
}

pub fn dollars(amount: f64) -> String {
    match amount {
        small if small > 0.0 && small < 0.0001 => "<$0.0001".into(),
        cents if cents < 1.0 => format!("${amount:.4}"),
        _ => format!("${amount:.2}"),
    }
}

pub fn duration(span: Duration) -> String {
    match span.as_secs() {
        0..60 => format!("{:.1}s", span.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// A Markdown code block that `content` cannot close.
pub fn fenced(language: &str, content: &str) -> String {
    let mut fence = "```".to_owned();
    while content.contains(&fence) {
        fence = fence.repeat(2);
    }
    format!("{fence}{language}\n{}\n{fence}", content.trim_end_matches('\n'))
}

/// Aligned columns with no borders.
pub fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// [`columns`] under a line of headings.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    columns([headings.map(String::from)].into_iter().chain(rows).map(Vec::from))
}

/// The items of a list that a person typed with commas.
pub fn comma_list(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_commands_are_dropped() {
        assert_eq!(printable("a\x1b[2Jb\r\n\u{9b}c\u{202e}\td"), "a[2Jb\nc\td");
    }

    #[test]
    fn a_long_text_becomes_one_short_line() {
        assert_eq!(one_line("  fix\r\nthe   bügs now", 12), "fix the büg…");
        assert_eq!(one_line("fix it", 6), "fix it");
    }

    #[test]
    fn figures_read_plainly() {
        assert_eq!(thousands(1_234_567), "1,234,567");
        assert_eq!([dollars(0.00001), dollars(0.0123), dollars(12.5)], ["<$0.0001", "$0.0123", "$12.50"]);
        assert_eq!(duration(Duration::from_secs(3725)), "1h02m");
    }

    #[test]
    fn content_cannot_close_its_fence() {
        assert_eq!(fenced("", "```\n"), "``````\n```\n``````");
    }
}
