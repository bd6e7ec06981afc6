//! A pi extension's dialog as a Claude Code question.

use super::host::Host;
use super::protocol::action;
use crate::pi::events::{Dialog, Method};
use crate::text::printable;
use std::time::Duration;
use tokio::time::timeout;

const MOST_OPTIONS: usize = 4;
const MORE: &str = "More choices…";
const DECLINE: &str = "Cancel";
const KEEP: &str = "Keep it as it is";

/// `None` declines: the user did, or nobody can be asked.
pub async fn put(dialog: &Dialog, host: &Host) -> Option<String> {
    match dialog.timeout.filter(|milliseconds| *milliseconds > 0.0) {
        Some(milliseconds) => {
            timeout(Duration::from_millis(milliseconds as u64), question(dialog, host)).await.ok()?
        }
        None => question(dialog, host).await,
    }
}

async fn question(dialog: &Dialog, host: &Host) -> Option<String> {
    let question = [dialog.title.as_str(), &dialog.message, &dialog.prefill].join("\n");
    let question = format!("A pi extension asks: {}", printable(question.trim()));
    let ask = async |options: &[&str]| {
        let options = options.iter().map(|option| printable(option)).collect();
        host.act(action::Ask { question: question.clone(), options }).await.ok()
    };
    match dialog.method {
        Method::Confirm => ask(&[Dialog::YES, "No"]).await,
        Method::Select => {
            let mut rest = dialog.options.as_slice();
            loop {
                let page;
                (page, rest) =
                    rest.split_at(if rest.len() > MOST_OPTIONS { MOST_OPTIONS - 1 } else { rest.len() });
                let mut labels: Vec<_> = page.iter().map(String::as_str).collect();
                labels.extend((!rest.is_empty()).then_some(MORE).or((labels.len() < 2).then_some(DECLINE)));
                let answer = ask(&labels).await?;
                if answer != MORE || rest.is_empty() {
                    return dialog.options.iter().find(|option| printable(option) == answer).cloned();
                }
            }
        }
        method => match ask(&[KEEP, DECLINE]).await? {
            answer if answer == DECLINE => None,
            answer if answer == KEEP => {
                Some(if method == Method::Editor { dialog.prefill.clone() } else { String::new() })
            }
            typed => Some(typed),
        },
    }
}
