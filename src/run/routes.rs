//! The `routes` setting: which of Claude's agent types run on pi, and on which model.

use crate::text::one_line;
use anyhow::{Result, ensure};
use std::fmt;

/// In place of a model: the agent stays with Claude, whatever a wildcard says.
const OFF: &str = "off";
pub const DEFAULT: &str = "default";

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// An agent type, in which `*` stands for any text.
    pub agent: String,
    pub model: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Routes {
    pub routes: Vec<Route>,
    /// The entries that are no route. They cost no other, and are kept for the user to correct.
    pub unreadable: Vec<String>,
}

/// A fork shares its parent's model, and the plugin's own agents are pi's already.
pub fn is_routable(agent_type: &str) -> bool {
    !agent_type.eq_ignore_ascii_case("fork") && !agent_type.to_lowercase().starts_with("pi:")
}

impl Route {
    pub fn parse(entry: &str) -> Result<Self> {
        let is_padding = |c: char| c.is_whitespace() || "\u{feff}\"'`“”".contains(c);
        let (agent, model) = entry.split_once('=').unwrap_or_default();
        let agent = agent.trim_matches(is_padding);
        let model = model.trim_matches(is_padding);
        let model = model.strip_prefix("pi/").unwrap_or(model);
        ensure!(
            !agent.is_empty() && !model.is_empty() && !model.contains('='),
            "\"{}\" is no route. Write agent=model, as in Explore=kimi, with commas between routes.",
            one_line(entry, 80)
        );
        ensure!(
            is_routable(agent),
            "{agent} takes no route: a fork stays with Claude, and pi: agents have settings of their own."
        );
        Ok(Self { agent: agent.into(), model: model.into() })
    }

    pub fn is_off(&self) -> bool {
        self.model.eq_ignore_ascii_case(OFF)
    }

    /// None, if the route leaves that to the `model` setting.
    pub fn named_model(&self) -> Option<&str> {
        Some(self.model.as_str()).filter(|model| !self.is_off() && !model.eq_ignore_ascii_case(DEFAULT))
    }

    /// What Claude Code is told that the agent runs on.
    pub fn host_model(&self) -> String {
        format!("pi/{}", self.model)
    }

    pub fn covers(&self, agent_type: &str) -> bool {
        let parts: Vec<_> = self.agent.split('*').map(regex_lite::escape).collect();
        let pattern = regex_lite::Regex::new(&format!("(?is)^{}$", parts.join(".*")));
        is_routable(agent_type) && pattern.is_ok_and(|pattern| pattern.is_match(agent_type))
    }
}

impl Routes {
    pub fn parse(setting: &str) -> Self {
        let mut all = Self::default();
        let entries =
            setting.split([',', ';', '\n']).map(|entry| entry.trim_start_matches('\u{feff}').trim());
        for entry in entries.filter(|entry| !entry.is_empty()) {
            match Route::parse(entry) {
                Ok(route) => all.add(route),
                Err(_) => all.unreadable.push(entry.into()),
            }
        }
        all
    }

    /// It replaces an earlier route of the same agent.
    pub fn add(&mut self, route: Route) {
        self.remove(&route.agent);
        self.routes.push(route);
    }

    /// Says whether there was such an entry.
    pub fn remove(&mut self, agent: &str) -> bool {
        let routes = self.routes.extract_if(.., |route| route.agent.eq_ignore_ascii_case(agent)).count();
        routes + self.unreadable.extract_if(.., |entry| entry.eq_ignore_ascii_case(agent)).count() > 0
    }

    /// The route that spells out most of the name.
    pub fn of(&self, agent_type: &str) -> Option<&Route> {
        let exactness = |route: &&Route| (route.agent.replace('*', "").len(), !route.agent.contains('*'));
        let covering = self.routes.iter().filter(|route| route.covers(agent_type));
        covering.max_by_key(exactness).filter(|route| !route.is_off())
    }
}

impl fmt::Display for Routes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let routes = self.routes.iter().map(|Route { agent, model }| format!("{agent}={model}"));
        formatter.write_str(&Vec::from_iter(routes.chain(self.unreadable.clone())).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_most_exact_route_wins_in_any_order() {
        let routes =
            Routes::parse("explore=glm flash, *=kimi, oops, docs:*=pi/a/b:high; Plan=OFF, Explore*=x");
        let model = |agent| routes.of(agent).map(|route| route.model.as_str());
        assert_eq!(model("Explore"), Some("glm flash"));
        assert_eq!(model("docs:writer"), Some("a/b:high"));
        assert_eq!(model("general-purpose"), Some("kimi"));
        assert_eq!(["Plan", "fork", "pi:scout"].map(model), [None; 3]);
        assert_eq!(routes.unreadable, ["oops"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_route_is_read_as_people_type_it(
            setting in "\u{feff}?[ \t]{0,2}\"?(?i:explore) {0,2}= {0,2}glm flash\"? ?(,|\r\n|;)?",
        ) {
            let routes = Routes::parse(&setting);
            prop_assert_eq!(routes.of("Explore").map(|route| route.model.as_str()), Some("glm flash"));
            prop_assert!(routes.of("Explorer").is_none() && routes.unreadable.is_empty());
        }

        #[test]
        fn a_saved_setting_reads_the_same(setting in "[a-cé*=,;.( \n]{0,30}") {
            let routes = Routes::parse(&setting);
            prop_assert_eq!(&Routes::parse(&routes.to_string()), &routes);
            prop_assert!(routes.routes.iter().all(|route| route.covers(&route.agent)));
        }
    }
}
