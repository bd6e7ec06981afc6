//! Keeps credentials out of records: providers echo keys in their errors, and models in their text.

use crate::environment::Environment;
use crate::pi::config;
use serde_json::Value;

/// Shorter values are placeholders such as "none", and would mask ordinary words.
const SHORTEST_SECRET: usize = 12;
const SECRET_NAMES: [&str; 8] =
    ["key", "token", "secret", "password", "credential", "authorization", "access", "refresh"];

#[derive(Clone, Default)]
pub struct Redactor(Vec<String>);

impl Redactor {
    /// Knows the credentials that pi can reach from `environment`.
    pub fn new(environment: &Environment) -> Self {
        let mut redactor = Self::default();
        environment.0.iter().for_each(|(name, value)| redactor.learn(name, value));
        for file in ["auth.json", "models.json"] {
            redactor.learn_within("", &config::read(&config::agent_dir(environment), file));
        }
        redactor
    }

    fn learn(&mut self, name: &str, value: &str) {
        let (name, value) = (name.to_lowercase(), value.trim_start_matches("Bearer ").trim());
        let is_secret = SECRET_NAMES.iter().any(|word| name.contains(word));
        if is_secret && value.len() >= SHORTEST_SECRET && !value.starts_with('/') {
            self.0.push(value.into());
        }
    }

    fn learn_within(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.learn(name, text),
            Value::Object(fields) => fields.iter().for_each(|(name, value)| self.learn_within(name, value)),
            _ => {}
        }
    }

    pub fn clean(&self, text: &str) -> String {
        let found = self.0.iter().filter(|secret| text.contains(secret.as_str()));
        found.fold(text.into(), |text: String, secret| text.replace(secret, "[redacted]"))
    }
}
