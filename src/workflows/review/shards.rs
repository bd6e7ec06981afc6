//! Dividing a diff among several runs without losing a line of it.

use super::diff::{FileDiff, Hunk};

/// Below this, a file is never divided just to make up the asked number of shards.
const SMALLEST_PIECE: usize = 8 << 10;
/// Room for the hunk header that opens a piece, and a line break after a cut line.
const HEADER_ROOM: usize = 64;

/// `wanted` shards, or more if one would exceed `most_bytes`, or fewer if the diff is too small.
pub fn divide(files: &[FileDiff], wanted: usize, most_bytes: usize) -> Vec<String> {
    let total: usize = files.iter().map(|file| file.text.len()).sum();
    let piece_bytes = total.div_ceil(wanted).max(SMALLEST_PIECE).min(most_bytes);
    let pieces = files.iter().flat_map(|file| pieces(&file.text, piece_bytes));
    let mut pieces: Vec<_> = pieces.enumerate().collect();
    pieces.sort_by_key(|(_, piece)| std::cmp::Reverse(piece.len()));
    let mut shards = vec![(0, vec![]); wanted.max(total.div_ceil(most_bytes)).min(pieces.len())];
    for (order, piece) in pieces {
        let has_room = |shard: &&mut (usize, _)| shard.0 == 0 || shard.0 + piece.len() <= most_bytes;
        match shards.iter_mut().min_by_key(|shard| shard.0).filter(has_room) {
            Some((bytes, held)) => {
                *bytes += piece.len();
                held.push((order, piece));
            }
            None => shards.push((piece.len(), vec![(order, piece)])),
        }
    }
    for (_, held) in &mut shards {
        held.sort();
    }
    shards.sort_by_key(|(_, held)| held[0].0);
    shards.into_iter().map(|(_, held)| held.into_iter().map(|(_, piece)| piece).collect()).collect()
}

/// Each piece has the file's header, and says at which lines it goes on.
fn pieces(text: &str, most_bytes: usize) -> Vec<String> {
    let Some(end) = text.find("\n@@ ").filter(|_| text.len() > most_bytes) else { return vec![text.into()] };
    let (header, body) = text.split_at(end + 1);
    let room = most_bytes.saturating_sub(header.len() + HEADER_ROOM).max(HEADER_ROOM);
    let mut pieces = vec![header.to_owned()];
    let mut used = 0;
    // The next line's number on each side.
    let (mut old, mut new) = (0, 0);
    for line in body.split_inclusive('\n') {
        let hunk = Hunk::parse(line);
        if let Some(hunk) = hunk {
            (old, new) = (hunk.old.0, hunk.new.0);
        }
        let mut rest = line;
        while !rest.is_empty() {
            let (part, after) = rest.split_at(rest.floor_char_boundary(room));
            if used + part.len() > room {
                let place =
                    if hunk.is_some() { String::new() } else { format!("@@ -{old} +{new} @@ continued\n") };
                let sign = if rest.len() < line.len() { &line[..1] } else { "" };
                pieces.push(format!("{header}{place}{sign}"));
                used = 0;
            }
            let last = pieces.len() - 1;
            pieces[last].extend([part, if after.is_empty() { "" } else { "\n" }]);
            used += part.len();
            rest = after;
        }
        old += usize::from(line.starts_with([' ', '-']));
        new += usize::from(line.starts_with([' ', '+']));
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn added(lines: &[String]) -> FileDiff {
        let body: String = lines.iter().map(|line| format!("+{line}\n")).collect();
        let text = format!("diff --git a/f b/f\n@@ -0,0 +1,{} @@\n{body}", lines.len());
        FileDiff { path: "f".into(), old_path: "f".into(), text }
    }

    #[test]
    fn a_piece_says_at_which_line_it_goes_on() {
        let lines: Vec<_> = (1..=100).map(|number| format!("line {number}")).collect();
        let shards = divide(&[added(&lines)], 1, 500);
        let mut second = shards[1].lines().skip(1);
        let start = Hunk::parse(second.next().unwrap()).unwrap().new.0;
        assert_eq!(second.next().unwrap(), format!("+line {start}"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn every_character_lands_in_one_shard_that_fits(
            files in prop::collection::vec(prop::collection::vec("[éX]{0,300}", 1..8), 1..5),
            wanted in 1usize..6,
            most_bytes in 200usize..2000,
        ) {
            let diffs: Vec<_> = files.iter().map(|lines| added(lines)).collect();
            let shards = divide(&diffs, wanted, most_bytes);
            prop_assert!(shards.iter().all(|shard| shard.len() <= most_bytes));
            prop_assert!(shards.len() >= wanted.min(files.len()));
            prop_assert_eq!(shards.concat().matches(['é', 'X']).count(), files.concat().concat().chars().count());
        }
    }
}
