//! Which lines of a plan are code.
//!
//! Plans often show a Markdown file that has code blocks of its own, with fences all of one length.
//! CommonMark ends the outer block at the first inner one, and then takes the next tasks for code.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Prose,
    Fence,
    Code,
    Comment,
}

pub struct Line<'a> {
    /// Where `text` starts in the document.
    pub start: usize,
    /// Without its line ending.
    pub text: &'a str,
    pub kind: Kind,
}

pub struct Lines<'a> {
    pub lines: Vec<Line<'a>>,
    /// The index of the line that opens a block with no end.
    pub unclosed: Option<usize>,
}

struct Fence<'a> {
    indent: usize,
    marks: &'a str,
    language: &'a str,
}

impl<'a> Fence<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let rest = list_item(line).unwrap_or(line).trim_start();
        let indent = line.len() - rest.len();
        let language = rest.trim_start_matches(rest.chars().next().filter(|mark| matches!(mark, '`' | '~'))?);
        let marks = &rest[..rest.len() - language.len()];
        let is_fence = marks.len() >= 3 && !language.contains('`');
        is_fence.then(|| Self { indent, marks, language: language.trim() })
    }

    fn is_like(&self, opening: &Self) -> bool {
        self.marks.starts_with(opening.marks) && self.indent < opening.indent + 4
    }

    fn holds_markdown(&self) -> bool {
        ["markdown", "md"].iter().any(|name| self.language.eq_ignore_ascii_case(name))
    }
}

/// The rest of a line that opens an item of a list.
pub fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[char] = if after_digits.len() < line.len() { &['.', ')'] } else { &['-', '*', '+'] };
    let rest = after_digits.strip_prefix(markers)?;
    rest.starts_with(char::is_whitespace).then(|| rest.trim_start())
}

pub fn lines(document: &str) -> Lines<'_> {
    let nested = scan(document, true);
    if nested.unclosed.is_none() { nested } else { scan(document, false) }
}

fn scan(document: &str, nests: bool) -> Lines<'_> {
    let body = document.trim_start_matches('\u{feff}');
    let mut start = document.len() - body.len();
    let mut lines = vec![];
    let mut open: Vec<Fence<'_>> = vec![];
    let mut is_in_comment = false;
    let mut last_prose = None;
    for whole in body.split_inclusive('\n') {
        let text = whole.trim_end_matches(['\r', '\n']);
        let kind = if is_in_comment || (open.is_empty() && text.trim_start().starts_with("<!--")) {
            is_in_comment = !text.contains("-->");
            Kind::Comment
        } else {
            follow_fences(text, &mut open, nests)
        };
        if open.is_empty() && !is_in_comment {
            last_prose = Some(lines.len());
        }
        lines.push(Line { start, text, kind });
        start += whole.len();
    }
    let is_unclosed = is_in_comment || !open.is_empty();
    Lines { lines, unclosed: is_unclosed.then(|| last_prose.map_or(0, |index| index + 1)) }
}

fn follow_fences<'a>(line: &'a str, open: &mut Vec<Fence<'a>>, nests: bool) -> Kind {
    match (Fence::parse(line), open.last()) {
        (None, None) => return Kind::Prose,
        (Some(fence), None) => {
            open.push(fence);
            return Kind::Fence;
        }
        (Some(fence), Some(opening)) if fence.is_like(opening) => {
            if fence.language.is_empty() {
                open.pop();
            } else if nests && opening.holds_markdown() {
                open.push(fence);
            }
        }
        _ => {}
    }
    if open.is_empty() { Kind::Fence } else { Kind::Code }
}

impl<'a> Line<'a> {
    /// A heading's level and words.
    pub fn heading(&self) -> Option<(usize, &'a str)> {
        let marked = self.text.trim_start_matches(' ');
        let words = marked.trim_start_matches('#');
        let level = marked.len() - words.len();
        let is_indented = self.text.len() - marked.len() >= 4;
        let is_heading = level > 0 && !is_indented && words.starts_with(char::is_whitespace);
        is_heading.then(|| (level, words.trim()))
    }
}
