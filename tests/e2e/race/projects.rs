//! A race with a real project's own tests, then `apply`. `./test.sh` installs the projects.

use super::*;

pub const SLOW: std::time::Duration = std::time::Duration::from_secs(180);

/// A fault put into a real project. The wrong fix is the smaller, and would win a tie.
struct Fault {
    file: &'static str,
    right: &'static str,
    broken: &'static str,
    wrong: &'static str,
}

const IN_MINIMIST: Fault = Fault {
    file: "index.js",
    right: "if ((/^0x[0-9a-f]+$/i).test(x))",
    broken: "if (false)",
    wrong: "if (!true)",
};

impl Fault {
    fn commit(&self, harness: &Harness) {
        let source = harness.read(self.file);
        assert_has(&source, self.right);
        harness.write(self.file, source.replacen(self.right, self.broken, 1));
        harness.commit_all();
    }

    /// Each racer edits, then runs the tests itself.
    fn script_racers(&self, harness: &Harness, tests: &str) {
        for (model, new) in [("kimi-k2", self.wrong.to_owned()), ("glm-5", format!("{}\n", self.right))] {
            let edit = json!({ "path": self.file, "edits": [{ "oldText": self.broken, "newText": new }] });
            let test = format!("{tests} >/dev/null 2>&1 && echo GREEN || echo RED");
            harness.pi_on(model, [call("edit", edit), runs(&test), say("Done.")]);
        }
    }

    fn assert_race_mends(&self, harness: &Harness, check: &str) {
        self.script_racers(harness, &check.replace(&format!("{}/", harness.project.display()), ""));
        let before = state(harness);

        let mut command = harness.bridge_command(&[&RACE[..], &["--check", check]].concat());
        let report = harness.spawn(&mut command, "").wait_up_to(SLOW).success();

        assert_eq!(state(harness), before);
        assert_ranked(harness, &report);
        assert_has(&harness.bridge(&["apply"]).success(), "Applied #1");
        assert_eq!(
            harness.spawn(harness.command("sh").args(["-c", check]), "").wait_up_to(SLOW).code,
            Some(0)
        );
    }
}

#[track_caller]
fn assert_ranked(harness: &Harness, report: &str) {
    assert_has(&results_of(harness, "kimi-k2"), "RED");
    assert_has(&results_of(harness, "glm-5"), "GREEN");
    for part in
        ["1  other/glm-5", "The check before the change: failed", "#2's check ended with", "To take #1"]
    {
        assert_has(report, part);
    }
    assert_lacks(report, "#1's check ended with");
}

fn installed(path: &str) -> PathBuf {
    let path = repository().join(".tools").join(path);
    assert!(path.exists(), "{} is missing. Use ./test.sh", path.display());
    path
}

fn link_program(harness: &Harness, name: &str) {
    std::os::unix::fs::symlink(which::which(name).unwrap(), harness.bin.join(name)).unwrap();
}

pub fn sound_minimist() -> Harness {
    let harness = crate::harness();
    link_program(&harness, "npm");
    copy(&installed("sample-project/node_modules/minimist"), &harness.project);
    harness
        .run(harness.command("cp").arg("-RP").arg(installed("sample-project/node_modules")).arg("."), "")
        .success();
    // Its own script also lints and audits, with packages that are not installed here.
    let scripts = json!({ "pretest": "true", "test": "tape 'test/**/*.js'", "posttest": "true" });
    harness.merge_json("package.json", json!({ "scripts": scripts }));
    harness.write(".gitignore", "node_modules/\n");
    harness
}

fn minimist() -> Harness {
    let harness = sound_minimist();
    IN_MINIMIST.commit(&harness);
    harness
}

#[test]
fn a_node_project_with_ignored_packages() {
    IN_MINIMIST.assert_race_mends(&minimist(), "npm test");
}

#[test]
fn a_node_project_in_auto_mode_from_the_race_to_the_applied_patch_with_no_dialog() {
    let harness = minimist();
    harness.permission_mode("auto");
    IN_MINIMIST.script_racers(&harness, "npm test");
    let tui = harness.tui(&[]);

    tui.enter("/pi:rescue --race kimi-k2,glm-5 --check \"npm test\" hex numbers are not parsed");
    let screen = within(SLOW, || {
        Some(tui.screen()).filter(|screen| screen.contains("To take") || screen.contains("Do you want"))
    });
    assert_ranked(&harness, &screen.unwrap());
    tui.enter("/pi:apply");

    assert_has(&tui.wait_for("Applied #1"), "if (false)");
    sh(&harness, "npm test");
}

#[test]
fn a_python_project_with_an_editable_install_however_pytest_is_named() {
    let harness = crate::harness();
    link_program(&harness, "python3");
    copy(&installed("sample-python/itsdangerous-2.2.0"), &harness.project);
    harness.write(".gitignore", ".venv\n__pycache__/\n.pytest_cache/\n");
    let fault = Fault {
        file: "src/itsdangerous/encoding.py",
        right: "return base64.urlsafe_b64encode(string).rstrip(b\"=\")",
        broken: "return base64.urlsafe_b64encode(string)[1:]",
        wrong: "return base64.urlsafe_b64encode(string)[2:]",
    };
    let install =
        "python3 -m venv .venv && .venv/bin/pip install --no-index --find-links \"$0\" -e . pytest freezegun";
    harness
        .spawn(harness.command("sh").args(["-c", install]).arg(installed("sample-python/wheels")), "")
        .wait_up_to(SLOW)
        .success();
    let pytest = harness.path(".venv/bin/pytest").display().to_string();
    for check in [".venv/bin/pytest -x", &format!("{pytest} -x"), "pytest -x"] {
        if check == "pytest -x" {
            harness.set_env(
                "PATH",
                &format!("{}:{}:/usr/bin:/bin", harness.path(".venv/bin").display(), harness.bin.display()),
            );
        }
        fault.commit(&harness);
        fault.assert_race_mends(&harness, check);
    }
}

#[test]
fn a_rust_project_even_with_a_shared_build_folder() {
    let harness = crate::harness();
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    harness.set_env("PATH", &format!("{}:{}:/usr/bin:/bin", harness.bin.display(), toolchain.display()));
    copy(&installed("sample-rust/vendor/strsim"), &harness.project);
    harness.write(".gitignore", "target\nCargo.lock\n");
    let fault =
        Fault { file: "src/lib.rs", right: "count += 1", broken: "count += 20", wrong: "count += 30" };
    fault.commit(&harness);
    fault.assert_race_mends(&harness, "cargo test");

    harness.set_env("CARGO_TARGET_DIR", &harness.path("target").to_string_lossy());
    fault.commit(&harness);
    fault.assert_race_mends(&harness, "cargo test --lib");
}
