//! Names for a plan's file and its branch.

const MOST_SLUG_WORDS: usize = 6;
const LONGEST_SLUG: usize = 48;

pub fn slug(words: &str) -> String {
    let lower = words.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.take(MOST_SLUG_WORDS).collect::<Vec<_>>().join("-");
    let slug = slug[..slug.floor_char_boundary(LONGEST_SLUG)].trim_end_matches('-');
    if slug.is_empty() { "plan".into() } else { slug.into() }
}

/// `name`, `name-2`, `name-3` and so on.
pub fn variants(name: &str) -> impl Iterator<Item = String> {
    (1..).map(move |number| if number == 1 { name.to_owned() } else { format!("{name}-{number}") })
}
