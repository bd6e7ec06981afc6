//! Keeps credentials out of records: providers echo keys in their errors, and models in their text.

use crate::os::environment::Environment;
use crate::pi::config;
use crate::text::pattern;
use serde_json::Value;
use std::ops::Range;
use std::path::Path;

/// Shorter values are placeholders such as "none", and would mask ordinary words.
const SHORTEST_SECRET: usize = 12;
const SECRET_NAMES: [&str; 9] =
    ["key", "token", "secret", "password", "passwd", "credential", "authorization", "access", "refresh"];
const MASK: &str = "[redacted]";

#[derive(Clone, Default)]
pub struct Redactor(Vec<String>);

/// Where the password of each `scheme://user:password@host` stands.
fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, _)| {
        let password = pattern!(r"^(://[^\s/:@]*:)([^\s/]+)@").captures(&text[at..])?.get(2)?;
        Some(at + password.start()..at + password.end())
    })
}

impl Redactor {
    /// Knows the credentials that pi can reach from `environment`.
    pub fn new(environment: &Environment) -> Self {
        let mut redactor = Self::default();
        redactor.learn_from(environment);
        redactor
    }

    pub(super) fn learn_from(&mut self, environment: &Environment) {
        for (name, value) in &environment.0 {
            self.learn(name, value);
        }
        for file in ["auth.json", "models.json", "mcp.json"] {
            self.learn_within("", &config::read(&config::agent_dir(environment), file));
        }
        // The longest first, since one secret may hold another.
        self.0.sort_by(|one, other| other.len().cmp(&one.len()).then_with(|| one.cmp(other)));
        self.0.dedup();
    }

    fn learn(&mut self, name: &str, value: &str) {
        let name = name.to_lowercase();
        let value = value.trim_start_matches("Bearer ").trim();
        // A variable such as SSH_KEY_FILE names a file, but a key in base64 can start with a slash too.
        let is_a_file = || value.starts_with('/') && Path::new(value).exists();
        let is_secret = SECRET_NAMES.iter().any(|word| name.contains(word)) && !is_a_file();
        let found = url_passwords(value).map(|place| &value[place]).chain(is_secret.then_some(value));
        for secret in found.filter(|secret| secret.len() >= SHORTEST_SECRET) {
            // In JSON its quotes, backslashes and line breaks are escaped.
            let quoted = Value::from(secret).to_string();
            self.0.extend([secret.into(), quoted[1..quoted.len() - 1].into()]);
        }
    }

    fn learn_within(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.learn(name, text),
            Value::Object(fields) => {
                for (name, value) in fields {
                    self.learn_within(name, value);
                }
            }
            _ => {}
        }
    }

    pub fn clean(&self, text: &str) -> String {
        let mut cleaned = String::with_capacity(text.len());
        let mut copied = 0;
        for password in url_passwords(text) {
            cleaned.extend([&text[copied..password.start], MASK]);
            copied = password.end;
        }
        cleaned += &text[copied..];
        let found = self.0.iter().filter(|secret| text.contains(secret.as_str()));
        found.fold(cleaned, |text, secret| text.replace(secret, MASK))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_secret_goes_and_the_rest_stays(key in "/?[A-Z/+]{12,20}", password in "[A-Z@:]{1,9}", rest in "([a-zé:@ ]|://){0,20}") {
            let mut redactor = Redactor::default();
            redactor.learn("API_KEY", &key);
            redactor.learn("KEY_FOLDER", env!("CARGO_MANIFEST_DIR"));
            let text = |key: &str, password: &str| format!("{key} pg://me:{password}@db/{}", env!("CARGO_MANIFEST_DIR"));
            prop_assert_eq!(redactor.clean(&text(&key, &password)), text(MASK, MASK));
            let cleaned = redactor.clean(&format!("{rest} {key}{rest}"));
            prop_assert!(!cleaned.contains(&key));
        }
    }
}
