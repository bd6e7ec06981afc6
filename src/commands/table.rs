//! Rows for where they will be read: in a terminal, or as Markdown in a pane of any width.

use crate::text::{pattern, printable, table};

/// What Claude Code indents a command's output by, and leaves free beside a table.
const MARGIN: usize = 10;

/// `text`, so that Markdown shows it as it is.
pub fn escaped(text: &str) -> String {
    pattern!(r"[\\`*_\[\]<>|~]").replace_all(&printable(text), r"\$0").into()
}

/// With no `pane`, aligned columns. In a pane too narrow for a table, a list.
pub fn rows<const N: usize>(
    pane: Option<usize>,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let Some(pane) = pane else { return table(headings, rows) };
    let used: Vec<_> = (0..N).filter(|column| rows.iter().any(|row| !row[*column].is_empty())).collect();
    let width = |column: &usize| {
        let cells = rows.iter().map(|row| row[*column].chars().count());
        cells.fold(headings[*column].len(), usize::max) + " | ".len()
    };
    if used.iter().map(width).sum::<usize>() + MARGIN > pane {
        return Vec::from_iter(rows.iter().map(|row| item(&headings, row))).join("\n");
    }
    let line = |cell: &dyn Fn(usize) -> String| {
        format!("| {} |\n", Vec::from_iter(used.iter().map(|column| cell(*column))).join(" | "))
    };
    let body: String = rows.iter().map(|row| line(&|column| escaped(&row[column]))).collect();
    format!("\n{}{}{body}", line(&|column| headings[column].into()), line(&|_| "---".into()))
}

/// A report, with a list in place of each block of aligned columns that the pane would wrap.
pub fn fitted(report: &str, pane: Option<usize>) -> String {
    let Some(pane) = pane else { return report.into() };
    let blocks = pattern!(r"(?m)^```\n([#A-Z]+ [#A-Z ]*  [A-Z ]+)\n((?:[^`\n].*\n)+)```$");
    let fit = |block: &regex_lite::Captures| {
        let wraps = block[0].lines().any(|line| line.chars().count() + MARGIN > pane);
        let list = wraps.then(|| as_list(&block[1], &block[2])).flatten();
        list.unwrap_or_else(|| block[0].into())
    };
    blocks.replace_all(report, fit).into()
}

/// None unless every cell starts under its heading.
fn as_list(heading_line: &str, body: &str) -> Option<String> {
    let found: Vec<_> = pattern!(r"\S+( \S+)*").find_iter(heading_line).collect();
    let headings: Vec<_> = found.iter().map(|heading| heading.as_str()).collect();
    let cells = |line: &str| {
        let mut rest: Vec<char> = line.chars().collect();
        let mut cells = vec![];
        for heading in found.iter().rev() {
            cells.insert(
                0,
                String::from_iter(rest.split_off(heading.start().min(rest.len()))).trim().to_owned(),
            );
            if !cells[0].is_empty() && rest.last().is_some_and(|before| *before != ' ') {
                return None;
            }
        }
        Some(cells)
    };
    let items = body.lines().map(|line| Some(item(&headings, &cells(line)?)));
    Some(items.collect::<Option<Vec<_>>>()?.join("\n"))
}

fn item(headings: &[&str], row: &[String]) -> String {
    let mut parts = vec![format!("- **{}**", escaped(&row[0]))];
    for (heading, cell) in headings.iter().zip(row).skip(1) {
        let is_count = cell.chars().all(|c| c.is_ascii_digit() || c == ',');
        match cell.as_str() {
            "" | "-" | "0" => {}
            _ if is_count => parts.push(format!("{} {cell}", heading.to_lowercase())),
            _ => parts.push(escaped(cell)),
        }
    }
    parts.join(" · ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::fenced;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_reports_columns_become_the_same_list(cells in prop::collection::vec(["[a-zé]{1,9}", "([a-z0-9] ?[a-z])?", "[a-z$]{0,9}"], 1..4)) {
            let headings = ["#", "CACHE READ", "COST"];
            let report = format!("Before\n{}\nAfter", fenced("", &table(headings, cells.clone())));
            prop_assert_eq!(fitted(&report, Some(12)), format!("Before\n{}\nAfter", rows(Some(12), headings, cells)));
            prop_assert_eq!(&fitted(&report, Some(80)), &report);
        }
    }

    #[test]
    fn rows_fit_their_pane_and_a_cell_stays_text() {
        let shown =
            |pane| rows(pane, ["TASK", "TOKENS", ""], [["a|*b*".into(), "1,200".into(), String::new()]]);
        assert_eq!(shown(None), "TASK   TOKENS\na|*b*  1,200");
        assert_eq!(shown(Some(80)), "\n| TASK | TOKENS |\n| --- | --- |\n| a\\|\\*b\\* | 1,200 |\n");
        assert_eq!(shown(Some(20)), "- **a\\|\\*b\\*** · tokens 1,200");
    }
}
