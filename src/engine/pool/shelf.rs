//! Which idle pi is kept, and which one serves a run.

use std::path::{Path, PathBuf};

/// Dropping it retires the pi.
pub(super) struct Parked<T> {
    /// `None` for a spare.
    pub session_file: Option<PathBuf>,
    pub fingerprint: u64,
    pub pi: T,
}

pub(super) struct Shelf<T> {
    most: usize,
    /// Oldest first.
    parked: Vec<Parked<T>>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { most: 0, parked: vec![] }
    }
}

impl<T> Parked<T> {
    fn is_spare(&self) -> bool {
        self.session_file.is_none()
    }
}

impl<T> Shelf<T> {
    pub fn most(&self) -> usize {
        self.most
    }

    pub fn set_most(&mut self, most: usize) {
        self.most = most;
        self.trim();
    }

    pub fn retain(&mut self, is_kept: impl Fn(&T) -> bool) {
        self.parked.retain(|parked| is_kept(&parked.pi));
    }

    pub fn put(&mut self, new: Parked<T>) {
        self.parked.retain(|parked| parked.is_spare() || parked.session_file != new.session_file);
        self.parked.push(new);
        self.trim();
    }

    /// The oldest spare that fits. For a conversation, its own pi even if that is stale: it holds the file.
    pub fn take(&mut self, session_file: Option<&Path>, fingerprint: u64) -> Option<Parked<T>> {
        let is_wanted = |parked: &Parked<T>| {
            parked.session_file.as_deref() == session_file
                && (!parked.is_spare() || parked.fingerprint == fingerprint)
        };
        let at = self.parked.iter().position(is_wanted)?;
        Some(self.parked.remove(at))
    }

    /// Drops the spares that do not fit, and says whether there should be another.
    pub fn lacks_spare(&mut self, fingerprint: u64, wanted: usize) -> bool {
        self.parked.retain(|parked| !parked.is_spare() || parked.fingerprint == fingerprint);
        self.spares() < wanted.min(self.most)
    }

    fn spares(&self) -> usize {
        self.parked.iter().filter(|parked| parked.is_spare()).count()
    }

    /// The oldest goes first. The last spare stays, unless it would leave no room for an agent's pi.
    fn trim(&mut self) {
        while self.parked.len() > self.most {
            let keeps_spare = self.most > 1 && self.spares() == 1 && self.parked[0].is_spare();
            self.parked.remove(usize::from(keeps_spare));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pi is its name. One that starts with "spare" has no conversation.
    fn shelf(most: usize, names: &[&'static str]) -> Shelf<&'static str> {
        let mut shelf = Shelf::default();
        shelf.set_most(most);
        for name in names {
            let session_file = (!name.starts_with("spare")).then(|| name.into());
            shelf.put(Parked { session_file, fingerprint: 1, pi: *name });
        }
        shelf
    }

    fn names(shelf: &Shelf<&'static str>) -> Vec<&'static str> {
        shelf.parked.iter().map(|parked| parked.pi).collect()
    }

    #[test]
    fn past_the_cap_the_oldest_goes_but_for_the_last_spare() {
        assert_eq!(names(&shelf(2, &["a", "b", "b", "c"])), ["b", "c"]);
        assert_eq!(names(&shelf(3, &["spare 1", "spare 2", "a", "b", "c"])), ["spare 2", "b", "c"]);
        assert_eq!(names(&shelf(1, &["spare", "a"])), ["a"]);
        assert!(names(&shelf(0, &["spare", "a"])).is_empty());
    }

    #[test]
    fn a_run_gets_the_oldest_spare_that_fits_or_its_own_pi() {
        let mut shelf = shelf(4, &["a", "spare 1", "spare 2"]);
        let mut take =
            |file: Option<&str>, fingerprint| Some(shelf.take(file.map(Path::new), fingerprint)?.pi);
        assert_eq!(take(None, 2), None);
        assert_eq!(take(Some("b"), 1), None);
        assert_eq!(take(None, 1), Some("spare 1"));
        assert_eq!(take(Some("a"), 2), Some("a"));
        assert_eq!(names(&shelf), ["spare 2"]);
    }

    #[test]
    fn spares_are_wanted_up_to_the_cap_and_stale_ones_go() {
        let mut shelf = shelf(2, &["a", "spare 1"]);
        assert!(!shelf.lacks_spare(1, 1));
        assert!(shelf.lacks_spare(1, 9));
        shelf.put(Parked { session_file: None, fingerprint: 1, pi: "spare 2" });
        assert!(!shelf.lacks_spare(1, 9));
        assert!(shelf.lacks_spare(2, 1));
        assert!(names(&shelf).is_empty());
    }
}
