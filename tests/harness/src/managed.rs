//! Managed settings, which Claude Code reads from `/etc` alone.

use crate::Harness;
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

impl Harness {
    /// From here on Claude Code, and whatever tmux starts, sees an `/etc` that holds these settings.
    pub fn managed_settings(&self, settings: Value) {
        self.merge_json("../managed/managed-settings.json", settings);
        let bubblewrap =
            which::which("bwrap").expect("managed settings are tested with bubblewrap. Use ./test.sh");
        let mut words = vec![bubblewrap.display().to_string()];
        words.extend(["--dev-bind", "/", "/", "--tmpfs", "/etc"].map(String::from));
        for entry in
            std::fs::read_dir("/etc").unwrap().flatten().filter(|entry| entry.file_name() != "claude-code")
        {
            let path = entry.path().display().to_string();
            words.extend(match std::fs::read_link(&path) {
                Ok(target) => ["--symlink".into(), target.display().to_string(), path],
                Err(_) => ["--ro-bind".into(), path.clone(), path],
            });
        }
        words.extend([
            "--bind".into(),
            self.path("../managed").display().to_string(),
            "/etc/claude-code".into(),
        ]);
        for program in ["claude", "tmux"] {
            let real = which::which(program).unwrap().display().to_string();
            let command = shlex::try_join(words.iter().chain([&real]).map(String::as_str)).unwrap();
            let wrapper = self.bin.join(program);
            std::fs::remove_file(&wrapper).unwrap();
            // Only the call that starts tmux's server needs the wrapping, which is slow.
            let direct = format!(
                "case \"$0 $*\" in */tmux*new-session*) ;; */bin/tmux\\ *) exec {} \"$@\";; esac",
                shlex::try_quote(&real).unwrap()
            );
            std::fs::write(&wrapper, format!("#!/bin/sh\n{direct}\nexec {command} \"$@\"\n")).unwrap();
            std::fs::set_permissions(&wrapper, std::fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
}
