//! How many pi processes a command or a reply that is still being written will need.

use crate::text::pattern;

/// One for each model or call that has been written, and one for the next.
pub fn spares_for(draft: &str, calls: usize) -> usize {
    let list = pattern!(r"\s--models[=\s]\s*((?:[^\s,]+\s*,\s*)*)").captures(draft);
    1 + calls + list.map_or(0, |list| list[1].matches(',').count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_comma_in_a_list_of_models_promises_another() {
        for (draft, spares) in [
            ("/pi:", 1),
            ("/pi:rescue fix a, b and c", 1),
            ("/pi:review --models a", 1),
            ("/pi:review --models=a,", 2),
            ("/pi:review --models \"a, b , c\" look at x, y", 3),
        ] {
            assert_eq!(spares_for(draft, 0), spares, "{draft}");
        }
    }
}
