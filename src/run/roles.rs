//! The agents that the plugin ships. Their prompts live here and not in `agents/`: the body of
//! an agent file is what a Claude model reads if it is ever run in pi's place.

use crate::run::brief::{Brief, LentTool, Loan};
use crate::run::options::Options;
use crate::run::settings::{Settings, non_blank};
use serde_json::json;

/// The reviewer's view of the repository's history.
pub const HISTORY_TOOL: &str = "git_history";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Worker,
    Scout,
    Planner,
    Reviewer,
    Debugger,
}

impl Role {
    pub const ALL: [Self; 5] = [Self::Worker, Self::Scout, Self::Planner, Self::Reviewer, Self::Debugger];

    pub fn agent_type(self) -> &'static str {
        match self {
            Self::Worker => "pi:pi",
            Self::Scout => "pi:scout",
            Self::Planner => "pi:planner",
            Self::Reviewer => "pi:reviewer",
            Self::Debugger => "pi:debugger",
        }
    }

    pub fn of_agent_type(agent_type: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.agent_type() == agent_type)
    }

    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Scout | Self::Planner | Self::Reviewer)
    }

    pub fn options(self, settings: &Settings) -> Options {
        let model = match self {
            Self::Worker => "",
            Self::Scout => &settings.scout_model,
            Self::Planner => &settings.planner_model,
            Self::Reviewer => &settings.reviewer_model,
            Self::Debugger => &settings.debugger_model,
        };
        Options { model: non_blank(model), thinking: None, read_only: self.is_read_only() }
    }

    pub fn brief(self) -> Brief {
        let mut brief = Brief::default();
        if self.is_read_only() {
            brief.added = ["grep", "find", "ls"].map(String::from).into();
        }
        if self == Self::Reviewer {
            brief.lent.push(history_tool());
        }
        if let Some(prompt) = self.prompt() {
            brief.add_section("role", prompt);
        }
        brief
    }

    fn prompt(self) -> Option<&'static str> {
        Some(match self {
            Self::Worker => return None,
            Self::Scout => {
                "You are a scout. Find the code that bears on the question and report where it is and how it fits \
                 together, with paths and line numbers. Search before you read, and say what you did not look at."
            }
            Self::Planner => {
                "You are a planner. Read the code that the change touches, then give ordered steps that another \
                 engineer can follow: the files, the change to each, the tests, and the risks or open questions."
            }
            Self::Reviewer => {
                "You are a code reviewer. Look for faults that would hurt users: wrong results, lost data, security \
                 holes, missing tests. Confirm each in the code, give its file and lines, and put the worst first. \
                 If you find nothing, say so."
            }
            Self::Debugger => {
                "You are a debugger. Reproduce the fault, trace it to its cause, make the smallest change that \
                 removes that cause, and run what proves it. Report the cause, the change and the evidence."
            }
        })
    }
}

fn history_tool() -> Loan {
    let description = "Read the repository's history. log lists the latest 50 commits, of one path if given. \
        blame names the commit that last changed each line of a path. show prints a commit's message and diff.";
    let schema = json!({
        "type": "object",
        "properties": {
            "command": { "type": "string", "enum": ["log", "blame", "show"] },
            "revision": { "type": "string", "description": "A commit, branch or tag. Default: HEAD" },
            "path": { "type": "string", "description": "From the repository's root" },
            "line_start": { "type": "number", "description": "For blame" },
            "line_end": { "type": "number", "description": "For blame" },
        },
        "required": ["command"],
    });
    Loan {
        tool: LentTool { name: HISTORY_TOOL.into(), description: description.into(), schema },
        is_read_only: true,
    }
}
