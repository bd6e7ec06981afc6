//! Writing the plugin's own settings.

use crate::claude::host::Host;
use crate::claude::protocol::action;
use crate::os::shell::quoted;
use serde_json::{Map, Value};

pub type Changes = Map<String, Value>;

/// This reloads the hooks, so it is a command's last act.
pub async fn save(values: &Changes, host: &Host) -> anyhow::Result<()> {
    host.act(action::Configure { values: values.clone().into() }).await
}

/// What to do when that has failed.
pub fn by_hand(values: &Changes) -> String {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let values: Value = values.iter().map(|(name, value)| (name, as_text(value))).collect();
    format!(
        "Only an interactive session can change it. From a script, run \
         `echo {} | claude plugin configure pi@pi-bridge --values-stdin`.",
        quoted(&values.to_string())
    )
}
