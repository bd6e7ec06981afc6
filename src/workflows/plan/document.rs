//! A plan's text: its tasks, and their boxes.

use super::markdown::{self, Kind, Line, Lines};
use crate::text::{one_line, pattern};
use anyhow::{Result, ensure};
use std::collections::HashMap;
use std::ops::Range;

const LONGEST_TITLE: usize = 200;

#[derive(Clone)]
pub struct Plan {
    pub text: String,
    /// Its first heading.
    pub title: Option<String>,
    /// Never empty.
    pub tasks: Vec<Task>,
}

#[derive(Clone)]
pub struct Task {
    /// Its heading's words. No two tasks have the same.
    pub title: String,
    span: Range<usize>,
    /// Where each box has its space or its x.
    boxes: Vec<usize>,
}

pub fn task_title<'a>(line: &Line<'a>) -> Option<&'a str> {
    let (level, words) = line.heading()?;
    let numbered = pattern!(r"(?i)^[*_]*(task|iteration)\s*\d[\w.]*[*_]*\s*([:：(–—]|-\s|\.\s|$)");
    (level == 3 && numbered.is_match(words)).then_some(words)
}

fn box_in(line: &Line<'_>) -> Option<usize> {
    let item = markdown::list_item(line.text)?;
    let (start, rest) = item.split_at_checked(3)?;
    let is_box = matches!(start, "[ ]" | "[x]" | "[X]") && !rest.starts_with('(');
    is_box.then_some(line.start + line.text.len() - item.len() + 1)
}

/// The tasks that have a heading.
fn headed_tasks(prose: &[Line<'_>], end: usize) -> Vec<Task> {
    let mut tasks = vec![];
    let mut current: Option<Task> = None;
    let mut uses = HashMap::new();
    for line in prose {
        let title = task_title(line);
        let ends_task = title.is_some() || line.heading().is_some_and(|(level, _)| level <= 2);
        if ends_task && let Some(mut task) = current.take() {
            task.span.end = line.start;
            tasks.push(task);
        }
        if let Some(title) = title {
            let mut title = one_line(title, LONGEST_TITLE);
            let count = uses.entry(title.clone()).or_insert(0);
            *count += 1;
            if *count > 1 {
                title += &format!(" ({count})");
            }
            current = Some(Task { title, span: line.start..end, boxes: vec![] });
        } else if let Some(task) = &mut current {
            task.boxes.extend(box_in(line));
        }
    }
    tasks.extend(current);
    tasks
}

impl Plan {
    pub fn parse(text: String) -> Result<Self> {
        ensure!(text.contains(char::is_alphanumeric), "it is empty");
        let Lines { mut lines, unclosed } = markdown::lines(&text);
        if let Some(opening) = unclosed {
            // Passing over them would end the plan as done.
            let hides_tasks = lines[opening..].iter().any(|line| task_title(line).is_some());
            ensure!(!hides_tasks, "the block that opens on line {} never ends, and hides tasks", opening + 1);
        }
        lines.retain(|line| line.kind == Kind::Prose);
        let title = lines.iter().find_map(Line::heading).map(|(_, words)| one_line(words, LONGEST_TITLE));
        let mut tasks = headed_tasks(&lines, text.len());
        if tasks.is_empty() {
            let title = title.clone().unwrap_or_else(|| "The plan".into());
            tasks.push(Task { title, span: 0..text.len(), boxes: lines.iter().filter_map(box_in).collect() });
        }
        Ok(Self { text, title, tasks })
    }

    pub fn has_task_headings(&self) -> bool {
        markdown::lines(&self.text)
            .lines
            .iter()
            .any(|line| line.kind == Kind::Prose && task_title(line).is_some())
    }

    pub fn text_of(&self, task: &Task) -> &str {
        &self.text[task.span.clone()]
    }

    /// All that stands outside the tasks.
    pub fn background(&self) -> String {
        let mut background = String::new();
        let mut from = 0;
        for task in &self.tasks {
            background += &self.text[from..task.span.start];
            from = task.span.end;
        }
        background + &self.text[from..]
    }

    /// `None` for a task that has no box.
    pub fn is_ticked(&self, task: &Task) -> Option<bool> {
        let is_ticked = task.boxes.iter().all(|at| self.text.as_bytes()[*at] != b' ');
        (!task.boxes.is_empty()).then_some(is_ticked)
    }

    /// The text with every box of `task` ticked.
    pub fn ticked(&self, task: &Task) -> String {
        let mut text = self.text.clone();
        for at in &task.boxes {
            if text.as_bytes()[*at] == b' ' {
                text.replace_range(*at..=*at, "x");
            }
        }
        text
    }
}

pub fn differ_only_in_ticks(one: &str, other: &str) -> bool {
    let unticked = |text: &str| text.replace("[x]", "[ ]").replace("[X]", "[ ]");
    one.len() == other.len() && unticked(one) == unticked(other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Each task's title and number of boxes.
    fn outline(text: &str) -> String {
        let plan = Plan::parse(text.into()).unwrap();
        let tasks = plan.tasks.iter().map(|task| format!("{}={}", task.title, task.boxes.len()));
        tasks.collect::<Vec<_>>().join("|")
    }

    #[test]
    fn tasks_and_boxes_are_found_as_people_write_them() {
        for (text, meant) in [
            (
                "### Task 1: a\n- [ ] x\n  - [x] y\n### Iteration 2.5: b\n* [X] z",
                "Task 1: a=2|Iteration 2.5: b=1",
            ),
            ("\u{feff}### task 2a : a\r\n\t1. [ ] x\r\n###  TASK 3 — b\r\n", "task 2a : a=1|TASK 3 — b=0"),
            ("- [ ] x\n### Task 1: a\n#### Tests\n- [ ] x\n## Later\n- [ ] x", "Task 1: a=1"),
            ("### Task 1: a\nWrite - [ ] so\n- [x](link)\n- [ ] a [ ] b\n### Task list\n", "Task 1: a=1"),
            ("### Task 1: a\n```\n- [ ] x\n## b\n### Task 2: c\n```\n- [ ] x", "Task 1: a=1"),
            ("### Task 1: a\n- [ ] x\n  ~~~~\n  ~~~\n  - [ ] x\n  ~~~~\n- [ ] x", "Task 1: a=2"),
            ("### Task 1: a\n<!--\n- [ ] x\n-->\n```not a fence```\n- [ ] x", "Task 1: a=1"),
            (
                "### Task 1: a\n```md\n```sh\nls\n```\n## b\n```\n- [ ] x\n### Task 2: c",
                "Task 1: a=1|Task 2: c=0",
            ),
            ("### Task 1: a\n```md\n```sh\n```\n- [ ] x\n### Task 2: c", "Task 1: a=1|Task 2: c=0"),
            ("### Task 1: a\n## Part two\n### Task 1: a", "Task 1: a=0|Task 1: a (2)=0"),
            ("# Title\n- [ ] x\n## Steps\n- [ ] y\n```\n- [ ] z\n```", "Title=2"),
            ("Just do it.", "The plan=0"),
        ] {
            assert_eq!(outline(text), meant, "{text}");
        }
    }

    #[test]
    fn a_plan_whose_tasks_cannot_be_seen_is_refused() {
        for (text, cause) in [
            ("\u{feff} \r\n", "empty"),
            ("### Task 1: a\n\n```\n### Task 2: b", "line 3 never ends"),
            ("<!--\n### Task 1: a", "line 1 never ends"),
        ] {
            let error = Plan::parse(text.into()).err().unwrap().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    fn documents() -> impl Strategy<Value = String> {
        let line = r"(### Task [1-3]: é|## b|[ \t]{0,5}- \[[ xX]\] ü \[ \]|```(md|sh)?|~~~|<!--|-->|[-\[\]é# ]{0,6})\r?\n";
        prop::collection::vec(line, 1..25).prop_map(|lines| format!("\u{feff}a\n{}", lines.concat()))
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn ticking_changes_the_tasks_open_boxes_and_no_other_byte(text in documents()) {
            let Ok(plan) = Plan::parse(text) else { return Ok(()) };
            for (index, task) in plan.tasks.iter().enumerate() {
                let after = Plan::parse(plan.ticked(task)).unwrap();
                prop_assert_ne!(after.is_ticked(&after.tasks[index]), Some(false));
                prop_assert!(differ_only_in_ticks(&plan.text, &after.text));
                for (at, (old, new)) in plan.text.bytes().zip(after.text.bytes()).enumerate() {
                    prop_assert!(old == new || ((old, new) == (b' ', b'x') && task.span.contains(&at)));
                }
            }
        }

        #[test]
        fn each_byte_is_in_one_task_or_in_the_background(text in documents()) {
            let Ok(plan) = Plan::parse(text) else { return Ok(()) };
            let in_tasks: usize = plan.tasks.iter().map(|task| plan.text_of(task).len()).sum();
            prop_assert_eq!(in_tasks + plan.background().len(), plan.text.len());
        }
    }
}
