//! The few models to offer someone who has not named one.

use super::name::Named;
use super::{Catalog, Model};

/// How makers name the cheap model of a family.
const LIGHT: [&str; 3] = ["flash", "mini", "haiku"];

impl Catalog {
    /// The user's choices in pi first, then each provider's default, then the rest.
    pub fn by_prominence(&self) -> Vec<&Model> {
        let mut models: Vec<_> = self.models.iter().collect();
        models.sort_by_cached_key(|model| {
            let by_choice = self.place_in_settings(model).unwrap_or(usize::MAX);
            (by_choice, !self.is_eligible(model), !self.is_recommended(model), !self.is_logged_in(model))
        });
        models
    }

    pub fn suggestions(&self, count: usize) -> Vec<&Model> {
        self.by_prominence().into_iter().filter(|model| self.is_eligible(model)).take(count).collect()
    }

    /// Cheapest first, among the suggestions and their light versions. The cheapest of all may be too weak for tools.
    pub fn cheap_suggestions(&self, count: usize) -> Vec<&Model> {
        let mut models = vec![];
        for model in self.suggestions(count) {
            let family = format!("{}/{}", model.provider, Named::new(model).family());
            let light = LIGHT.iter().filter_map(|word| self.resolve(&format!("{family} {word}")).ok());
            for candidate in light.chain([model]) {
                if !models.contains(&candidate) {
                    models.push(candidate);
                }
            }
        }
        // Searching reads far more than it writes.
        let price = |model: &Model| model.prices().map_or(f64::MAX, |(input, output)| 10.0 * input + output);
        models.sort_by(|one, other| price(one).total_cmp(&price(other)));
        models.sort_by_key(|model| !self.is_subscription(model));
        models.truncate(count);
        models
    }
}
