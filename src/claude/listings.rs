//! The deferred tools and the skills that Claude Code lists in an agent's request.

use super::reminders::OPENING;
use serde_json::Value;

const TOOLS: &str = "The following deferred tools are now available";
const SKILLS: &str = "The following skills are available";

/// Claude Code's own words: system messages for some models, and reminders for the others.
fn notes(request: &Value) -> impl Iterator<Item = &str> {
    request["messages"].as_array().into_iter().flatten().flat_map(|message| {
        let content = &message["content"];
        let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
        let texts = content.as_str().into_iter().chain(blocks);
        texts.filter(|text| message["role"] == "system" || text.starts_with(OPENING))
    })
}

/// The paragraph that follows each line with this heading.
fn lines_under<'a>(heading: &'a str, request: &'a Value) -> impl Iterator<Item = &'a str> {
    notes(request).flat_map(move |note| note.split(heading).skip(1)).flat_map(|list| {
        let lines = list.lines().skip(1).skip_while(|line| line.is_empty());
        lines.take_while(|line| !line.is_empty() && !line.starts_with("</"))
    })
}

pub fn deferred_tools(request: &Value) -> Vec<String> {
    lines_under(TOOLS, request).filter_map(|line| line.split([' ', ':']).next()).map(String::from).collect()
}

/// Each name and description. A long list leaves descriptions out.
pub fn skills(request: &Value) -> Vec<(String, String)> {
    let entries = lines_under(SKILLS, request).filter_map(|line| line.strip_prefix("- "));
    let pairs = entries.map(|entry| entry.split_once(": ").unwrap_or((entry, "")));
    pairs.map(|(name, purpose)| (name.into(), purpose.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::json;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn lists_are_read_in_either_form_and_never_from_the_task(
            tools in prop::collection::vec("[a-zA-Z_]{1,9}", 1..4),
            listed in prop::collection::vec(("[a-z]{1,5}(:[a-z]{1,5})?", "([a-z]{1,5}(: |, | - )?){0,3}"), 1..4),
            is_system in any::<bool>(),
        ) {
            let entry = |(name, purpose): &(String, String)| match purpose.as_str() {
                "" => format!("- {name}"),
                _ => format!("- {name}: {purpose}\nIt goes on."),
            };
            let entries: Vec<_> = listed.iter().map(entry).collect();
            let lists = [format!("{TOOLS}:\n{}", tools.join("\n")), format!("{SKILLS}:\n\n{}", entries.join("\n"))];
            let notes = if is_system {
                json!({ "role": "system", "content": format!("{}\n\n- no skill", lists.join("\n\n")) })
            } else {
                let blocks = lists.map(|list| json!({ "text": format!("{OPENING}\n{list}\n</system-reminder>") }));
                json!({ "role": "user", "content": blocks })
            };
            let task = json!({ "role": "user", "content": format!("{TOOLS}:\nQuoted\n\n{SKILLS}:\n\n- quoted: x") });
            let request = json!({ "messages": [task, notes] });

            prop_assert_eq!(deferred_tools(&request), tools);
            prop_assert_eq!(skills(&request), listed);
        }
    }
}
