//! Search patterns as words that Claude Code's check for read-only commands passes. It asks about
//! any `$`, quote or `{a,b}` in grep's arguments, however they are quoted.

/// More than this many optional repeats are searched for as any number.
const MOST_SPELLED_REPEATS: usize = 100;

/// The same regular expression, spelled without them.
pub fn inert(pattern: &str) -> String {
    let (mut inert, mut rest) = (String::new(), pattern.chars());
    // Where the last thing that can be repeated starts, and where the open groups and classes do.
    let (mut atom, mut groups, mut classes) = (0, vec![], vec![]);
    while let Some(first) = rest.next() {
        let (start, is_escaped) = (inert.len(), first == '\\');
        let character = if is_escaped { rest.next().unwrap_or(first) } else { first };
        let is_syntax = !is_escaped && classes.is_empty();
        if let Some((spelled, after)) =
            repeats(rest.as_str(), &inert[atom..]).filter(|_| is_syntax && first == '{')
        {
            inert.replace_range(atom.., &spelled);
            rest = after.chars();
            continue;
        }
        match character {
            '$' if is_syntax => inert += r"(?=\r?\n|\z)",
            '$' | '`' | '\'' | '"' | ';' | ',' | '\n' => inert += &format!("\\x{:02x}", u32::from(character)),
            _ => inert.extend(is_escaped.then_some(first).into_iter().chain([character])),
        }
        atom = start;
        match first {
            '[' => classes.push(start),
            ']' => atom = classes.pop().unwrap_or(start),
            '(' if is_syntax => groups.push(start),
            ')' if is_syntax => atom = groups.pop().unwrap_or(start),
            _ => {}
        }
    }
    inert
}

/// `atom{m,n}` without the comma, given what follows the brace; and what follows the count.
fn repeats<'a>(rest: &'a str, atom: &str) -> Option<(String, &'a str)> {
    let (count, after) = rest.split_once('}')?;
    let (least, most) = count.split_once(',')?;
    let least: usize = least.parse().ok()?;
    let optional =
        if most.is_empty() { usize::MAX } else { most.parse::<usize>().ok()?.checked_sub(least)? };
    let required = if least == 0 { String::new() } else { format!("{atom}{{{least}}}") };
    let optional = if optional > MOST_SPELLED_REPEATS {
        format!("{atom}*")
    } else {
        format!("{atom}?").repeat(optional)
    };
    Some((format!("({required}{optional})"), after.trim_start_matches('?')))
}

/// The globs that `{a,b}` stands for. Neither `find` nor `--include` knows braces.
pub fn alternatives(glob: &str) -> Vec<String> {
    const MOST: usize = 32;
    let Some((head, (choices, tail))) =
        glob.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)))
    else {
        return vec![glob.into()];
    };
    let tails = alternatives(tail);
    choices
        .split(',')
        .flat_map(|choice| tails.iter().map(move |tail| format!("{head}{choice}{tail}")))
        .take(MOST)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use regex_lite::Regex;

    #[test]
    fn braces_become_separate_globs() {
        assert_eq!(alternatives("{a,b}/*.{ts,js}"), ["a/*.ts", "a/*.js", "b/*.ts", "b/*.js"]);
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 2000, ..crate::testing::seeded() })]

        #[test]
        fn an_inert_pattern_matches_the_same_lines(
            pattern in r#"\^?((a|b|,|'|"|\\\$|\\\{|\.|\[a,\$\]|\(a\|b,\))(\{[0-2],[2-3]?\}|\*|\?)?){1,4}"#,
            line in r#"[ab,'"${]{0,6}"#,
        ) {
            let inert = inert(&pattern);
            prop_assert!(!inert.contains(['$', ',', '\'', '"']), "{}", inert);
            let matches = |pattern: &str| Regex::new(&format!("^(?:{pattern})$")).unwrap().is_match(&line);
            prop_assert_eq!(matches(&inert), matches(&pattern), "{}", inert);
        }
    }
}
