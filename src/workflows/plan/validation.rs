//! The commands under a plan's `## Validation Commands`.

use super::document::task_title;
use super::markdown::{self, Kind, Line, list_item};
use crate::run::settings::non_blank;
use crate::text::pattern;

pub fn commands(plan: &str) -> Vec<String> {
    let is_heading = |line: &Line<'_>| {
        let Some((2, words)) = line.heading() else { return false };
        line.kind == Kind::Prose && pattern!(r"(?i)^\W*validation\s+commands?\b").is_match(words)
    };
    // Tasks may follow with no `##` between.
    let is_within = |line: &Line<'_>| {
        let ends_section = line.heading().is_some_and(|(level, _)| level <= 2) || task_title(line).is_some();
        line.kind != Kind::Prose || !ends_section
    };
    let lines = markdown::lines(plan).lines;
    let section = lines.into_iter().skip_while(|line| !is_heading(line)).skip(1).take_while(is_within);
    let section: Vec<_> = section.collect();
    let mut commands = vec![];
    let mut bare_items = vec![];
    for run in section.chunk_by(|one, next| one.kind == Kind::Code && next.kind == Kind::Code) {
        match run[0].kind {
            Kind::Code => commands.extend(of_block(run)),
            Kind::Prose => {
                commands.extend(code_span(run[0].text));
                bare_items.extend(list_item(run[0].text).and_then(non_blank));
            }
            Kind::Fence | Kind::Comment => {}
        }
    }
    // Beside code, a plain item is a remark.
    if commands.is_empty() { bare_items } else { commands }
}

/// The first of a list item, or the one that a line starts with.
fn code_span(line: &str) -> Option<String> {
    let text = list_item(line).or(line.starts_with('`').then_some(line))?;
    Some(pattern!(r"`([^`]*[^`\s][^`]*)`").captures(text)?[1].trim().into())
}

/// Each line on its own, so that a permission rule can match it, unless the lines depend on each other.
fn of_block(block: &[Line<'_>]) -> Vec<String> {
    let script = block.iter().map(|line| line.text).collect::<Vec<_>>().join("\n");
    let has_state =
        pattern!(r"(?m)^\s*((cd|pushd|export|source|set|\.|if|for|while|case)\s|\w+=\S*\s*$)|<<|(&&|\|)\s*$");
    if has_state.is_match(&script) {
        return vec![format!("set -e\n{script}")];
    }
    let joined = script.replace("\\\n", "");
    let lines = joined.lines().map(|line| line.trim().trim_start_matches("$ "));
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn commands_are_read_from_lists_and_blocks() {
        for (section, meant) in [
            ("- `a b`\r\n* Lint: `c` (see `d`)\r\n- by hand\r\nNot `e`.", &["a b", "c"][..]),
            ("- make test\n1. make lint\n## Next\n- `no`", &["make test", "make lint"]),
            ("```sh\n# all\n$ a \\\n b\n\nc\n```\n### More\n`d`", &["a  b", "c", "d"]),
            ("```\ncd web\nnpm test\n```", &["set -e\ncd web\nnpm test"]),
            ("- `a`\n### Task 1: b\n- [ ] `no`", &["a"]),
            ("None.", &[]),
        ] {
            assert_eq!(commands(&format!("# A\n## validation  commands:\n{section}")), meant, "{section}");
        }
        assert!(commands("```\n## Validation Commands\n- `a`\n```").is_empty());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn listed_commands_are_read_back(listed in prop::collection::vec("[a-z][a-zé '\"$&|#-]{0,20}[a-z]", 0..5)) {
            let items: String = listed.iter().map(|command| format!("- `{command}`\r\n")).collect();
            prop_assert_eq!(commands(&format!("## Validation Commands\r\n\r\n{items}")), listed);
        }
    }
}
