//! What a turn's run reads before its task: its own loop's conversation, or that of its parent.

use crate::claude::conversation;
use crate::claude::host::Host;
use crate::claude::profile::model_named;
use crate::claude::protocol::{AgentKind, Opening, action};
use crate::claude::takeover::rules_warning;
use crate::records::conversation::Conversation;
use crate::run::brief::Brief;
use crate::run::history::{Entry, History, Mark};
use crate::run::options::{Options, Task};
use anyhow::{Result, ensure};

const CARRY_ON: &str = "Carry on from where this conversation stands. Tool calls that have a result above have already run: do not repeat them.";

/// The task comes out of the conversation too, so that pi reads nothing twice.
pub async fn own(
    opening: &mut Opening,
    task: &mut Task,
    conversation: &mut Conversation,
    host: &Host,
) -> Result<History> {
    follow_hosts_model(opening, conversation, host)?;
    let messages = std::mem::take(&mut opening.conversation);
    let mut converted = tokio::task::spawn_blocking(|| conversation::convert(messages)).await?;
    if let Some(instructions) = &converted.instructions {
        conversation.brief.add_section(Brief::INSTRUCTIONS, instructions);
    }
    let mark = Mark::after(&converted.entries);
    let known = match &conversation.told {
        // With nothing new, the prompt is being sent again after a rewind.
        Some(told) => converted.known_after_own_turn(told).filter(|_| *told != mark),
        // A session from before marks were stored has heard every turn but this one.
        None if conversation.session_file.is_some() => {
            converted.entries.iter().rposition(is_reply).map(|last| last + 1).or(Some(0))
        }
        None => None,
    };
    if known.is_none() {
        conversation.session_file = None;
    }
    *task = take_task(&mut converted.entries, opening)?;
    Ok(converted.into_history(known.unwrap_or(0), mark, &task.text, &conversation.brief))
}

fn is_reply(entry: &Entry) -> bool {
    matches!(entry, Entry::Reply { .. })
}

/// Only what the user typed for pi can hold option lines: no file, no command's body and no prompt of Claude's.
fn take_task(entries: &mut Vec<Entry>, opening: &Opening) -> Result<Task> {
    let last_words = entries.iter().rposition(|entry| is_reply(entry) || matches!(entry, Entry::User(_)));
    let Some(Entry::User(text)) =
        last_words.filter(|at| !is_reply(&entries[*at])).map(|at| entries.remove(at))
    else {
        return Ok(Task::new(CARRY_ON.into(), Options::default()));
    };
    let was_for_claude =
        opening.is_mid_turn || opening.takeover.as_ref().is_some_and(|held| held.is_automatic);
    if was_for_claude || text.trim() != opening.text.trim() {
        return Ok(Task::new(text, Options::default()));
    }
    Task::parse(&text)?.unless_empty()
}

/// A `pi-model:` line stands until the host names another model.
fn follow_hosts_model(opening: &Opening, conversation: &mut Conversation, host: &Host) -> Result<()> {
    let earlier = conversation.host_model.replace(opening.model.clone());
    if earlier.as_ref() == Some(&opening.model) && opening.takeover.is_none() {
        return Ok(());
    }
    match model_named(&opening.model) {
        Some(model) => conversation.options.update(Options { model: Some(model), ..Options::default() }),
        None if earlier.is_some() => conversation.options.model = host.context.settings.defaults()?.model,
        None => {}
    }
    Ok(())
}

/// `is_commanded`: the user's own command asks for it, as against a line that Claude wrote.
pub async fn of_parent(
    opening: &Opening,
    task: &Task,
    conversation: &Conversation,
    is_commanded: bool,
    host: &Host,
) -> Result<Option<History>> {
    if !task.with_conversation {
        return Ok(None);
    }
    ensure!(
        opening.agent_kind != AgentKind::Main,
        "a teammate in a pane cannot read another's conversation. Leave out the pi-context line."
    );
    if !is_commanded {
        let warning = rules_warning(&host.act(action::Stand {}).await?);
        let question = format!("Let pi's provider see this conversation?{warning}");
        ensure!(
            warning.is_empty() || host.is_allowed_to_send(question).await,
            "the user has not agreed to share the conversation.{warning}"
        );
    }
    let converted = conversation::read(opening.parent.clone(), host).await?;
    let mark = Mark::after(&converted.entries);
    let known = conversation.told.as_ref().and_then(|told| told.position(&converted.entries));
    Ok(Some(converted.into_history(known.unwrap_or(0), mark, &task.text, &conversation.brief)))
}
