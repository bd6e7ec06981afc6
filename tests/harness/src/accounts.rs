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

    /// pi's provider `plan`: a subscription whose token has expired.
    /// Its refresh lasts until the file `~/release` is there.
    pub fn subscription(&self) {
        let provider = r#"
        const fs = process.getBuiltinModule("fs");
        const cost = { input: 1, output: 10, cacheRead: 0, cacheWrite: 0 };
        pi.registerProvider("plan", {
            baseUrl: "URL", api: "openai-completions",
            models: [{ id: "m", name: "m", reasoning: false, input: ["text"], cost, contextWindow: 200000, maxTokens: 1000 }],
            oauth: {
                name: "Plan", isSubscription: true, login: async () => {}, getApiKey: ({ access }) => access,
                async refreshToken() {
                    fs.writeFileSync(`${process.env.HOME}/refreshing`, "");
                    while (!fs.existsSync(`${process.env.HOME}/release`)) await new Promise((wake) => setTimeout(wake, 50));
                    return { access: "new-access", refresh: "rotated", expires: Date.now() + 3600000 };
                },
            },
        });"#;
        self.pi_extension("plan", &provider.replace("URL", &self.pi_url()));
        let login = json!({"type": "oauth", "access": "old-access", "refresh": "first", "expires": 1});
        self.merge_json("~/.pi/agent/auth.json", json!({"plan": login}));
    }
}
