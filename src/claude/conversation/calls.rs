//! Claude Code's tool calls as pi's. A model copies the calls that it reads, so they must be ones that work.

use crate::claude::tools::{FOREIGN_TOOL, PROGRESS_TOOL};
use crate::run::history::Call;
use serde_json::{Map, Value, json};

/// Those of `input`'s fields that are there, each under its new name.
fn renamed(input: &mut Value, names: &[(&str, &str)]) -> Value {
    let mut fields = Map::new();
    for (old, new) in names {
        if let Some(value) = input.get_mut(old) {
            fields.insert((*new).into(), value.take());
        }
    }
    fields.into()
}

/// `None` for a call that did nothing.
pub fn in_pis_terms(id: String, name: String, mut input: Value) -> Option<Call> {
    const PATH: (&str, &str) = ("file_path", "path");
    let (tool, args) = match name.as_str() {
        PROGRESS_TOOL => return None,
        "Read" => ("read".into(), renamed(&mut input, &[PATH, ("offset", "offset"), ("limit", "limit")])),
        "Bash" => ("bash".into(), renamed(&mut input, &[("command", "command")])),
        "Write" => ("write".into(), renamed(&mut input, &[PATH, ("content", "content")])),
        "Edit" => {
            let mut args = renamed(&mut input, &[PATH]);
            args["edits"] =
                json!([renamed(&mut input, &[("old_string", "oldText"), ("new_string", "newText")])]);
            ("edit".into(), args)
        }
        "Grep" => (
            "grep".into(),
            renamed(
                &mut input,
                &[("pattern", "pattern"), ("path", "path"), ("glob", "glob"), ("-i", "ignoreCase")],
            ),
        ),
        "Glob" => ("find".into(), renamed(&mut input, &[("pattern", "pattern"), ("path", "path")])),
        FOREIGN_TOOL if input["input"].is_object() => (input["name"].as_str()?.into(), input["input"].take()),
        _ if input.is_object() => (name, input),
        _ => (name, json!({})),
    };
    Some(Call { id, tool, args })
}
