//! pi's own providers and catalogue, pointed at the scripted server.

use crate::Harness;
use crate::request::PI_PATH;
use serde_json::json;

impl Harness {
    /// pi as it is installed: no provider of the harness's, and no default model.
    pub fn reset_pi(&self) {
        self.write("~/.pi/agent/models.json", "{}");
        self.write("~/.pi/agent/settings.json", json!({ "retry": { "baseDelayMs": 20 } }).to_string());
    }

    /// The base URL at which the server takes a request for pi's, in any format.
    pub fn pi_url(&self) -> String {
        format!("{}{PI_PATH}", self.url())
    }

    /// What `pi auth login` leaves for each of these built-in providers.
    pub fn pi_login(&self, providers: &[&str]) {
        for &provider in providers {
            self.merge_json(
                "~/.pi/agent/auth.json",
                json!({ provider: { "type": "api_key", "key": "scripted-provider-key" } }),
            );
            self.merge_json(
                "~/.pi/agent/models.json",
                json!({ "providers": { provider: { "baseUrl": self.pi_url() } } }),
            );
        }
    }
}
