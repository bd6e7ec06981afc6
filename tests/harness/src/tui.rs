//! Claude Code's terminal UI, in a tmux server of the harness's own.

use crate::{Harness, PATIENCE, within};

/// One pane.
pub struct Tui<'a> {
    harness: &'a Harness,
    pane: String,
}

impl Harness {
    fn tmux_command(&self, args: &[&str]) -> std::process::Command {
        let mut command = self.command("tmux");
        command.arg("-u").arg("-S").arg(self.dir.path().join("tmux")).args(args);
        command
    }

    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        self.run(&mut self.tmux_command(args), "").success()
    }

    /// Opens Claude Code with the plugin, and waits for its prompt.
    #[track_caller]
    pub fn tui(&self, args: &[&str]) -> Tui<'_> {
        let plugin = self.plugin.to_string_lossy();
        self.tui_of(&[&["claude", "--plugin-dir", &plugin], args].concat())
    }

    #[track_caller]
    pub fn tui_of(&self, command: &[&str]) -> Tui<'_> {
        // The shell keeps the pane, and what it shows, once the program has exited.
        let line = format!("{}; exec sleep 600", shlex::try_join(command.iter().copied()).unwrap());
        let pane =
            self.tmux(&["new-session", "-d", "-x", "200", "-y", "50", "-P", "-F", "#{pane_id}", &line]);
        let tui = Tui { harness: self, pane: pane.trim().into() };
        tui.wait_for("❯");
        tui
    }
}

impl Drop for Tui<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let screen = self
                .harness
                .run(&mut self.harness.tmux_command(&["capture-pane", "-p", "-t", &self.pane]), "")
                .stdout;
            eprintln!("{}", screen.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"));
        }
    }
}

impl<'a> Tui<'a> {
    pub fn screen(&self) -> String {
        self.harness.tmux(&["capture-pane", "-p", "-J", "-S", "-200", "-t", &self.pane])
    }

    /// With its colours, as escape sequences.
    pub fn colour_screen(&self) -> String {
        self.harness.tmux(&["capture-pane", "-p", "-e", "-t", &self.pane])
    }

    /// Returns the screen that shows `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let found = within(PATIENCE, || Some(self.screen()).filter(|screen| screen.contains(text)));
        found.unwrap_or_else(|| panic!("the screen never showed {text:?}:\n{}", self.screen()))
    }

    #[track_caller]
    pub fn wait_until_gone(&self, text: &str) {
        let is_gone = within(PATIENCE, || (!self.screen().contains(text)).then_some(()));
        assert!(is_gone.is_some(), "the screen still shows {text:?}:\n{}", self.screen());
    }

    /// Presses a key, by its tmux name.
    pub fn press(&self, key: &str) {
        self.harness.tmux(&["send-keys", "-t", &self.pane, key]);
    }

    pub fn type_text(&self, text: &str) {
        self.harness.tmux(&["send-keys", "-t", &self.pane, "-l", "--", text]);
    }

    /// Types a line and sends it.
    #[track_caller]
    pub fn enter(&self, line: &str) {
        let end = line.split_whitespace().last().unwrap_or_default();
        let shown_before = self.screen().matches(end).count();
        self.type_text(line);
        // An Enter that is read with the text counts as part of a paste. A long line may never show whole.
        within(PATIENCE / 6, || (self.screen().matches(end).count() > shown_before).then_some(()));
        std::thread::sleep(std::time::Duration::from_millis(300));
        self.press("Enter");
    }

    /// Waits for a dialog that shows `text`, and takes its first choice.
    #[track_caller]
    pub fn accept(&self, text: &str) -> String {
        let screen = self.wait_for(text);
        self.answer(&["Enter"]);
        screen
    }

    /// Takes the last choice of the open dialog.
    pub fn decline(&self) {
        self.answer(&["Up", "Enter"]);
    }

    pub fn answer(&self, keys: &[&str]) {
        for key in keys {
            // A dialog ignores keys for a moment after it opens.
            std::thread::sleep(std::time::Duration::from_millis(700));
            self.press(key);
        }
    }

    pub fn other_panes(&self) -> Vec<Tui<'a>> {
        let panes = self.harness.tmux(&["list-panes", "-a", "-F", "#{pane_id}"]);
        panes
            .lines()
            .filter(|pane| *pane != self.pane)
            .map(|pane| Tui { harness: self.harness, pane: pane.into() })
            .collect()
    }
}
