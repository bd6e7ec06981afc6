//! The ways of installing, each from a throwaway home, and how the plugin finds its binary.

use crate::harness;
use ::harness::*;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const BINARY: &str = env!("CARGO_BIN_EXE_pi-bridge");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const URL: &str = "https://git.example.invalid/pi-bridge.git";
const CONFIG: &str = "~/claude config";
const BUILD_LIMIT: Duration = Duration::from_secs(1200);

/// Puts the real cargo in the harness. Builds are unoptimised, and take turns at one cache of dependencies.
fn with_cargo(harness: &Harness) -> MutexGuard<'static, ()> {
    static CACHE: Mutex<()> = Mutex::new(());
    let home =
        std::env::var_os("CARGO_HOME").map_or(std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    for program in ["cargo", "rustc"] {
        symlink(Path::new(env!("CARGO")).with_file_name(program), harness.bin.join(program)).unwrap();
    }
    harness.set_env("CARGO_HOME", &home.to_string_lossy());
    harness.set_env("CARGO_NET_OFFLINE", "true");
    harness.set_env("CARGO_BUILD_BUILD_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/install"));
    harness.set_env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    harness.set_env("CARGO_PROFILE_RELEASE_LTO", "off");
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Commits the working tree to a repository that git reaches at [`URL`], and returns its folder.
fn publish(harness: &Harness) -> String {
    let origin = harness.path("~/origin").to_string_lossy().into_owned();
    let mut list = Command::new("git");
    list.current_dir(repository()).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    for file in
        harness.run(&mut list, "").success().split('\0').filter(|file| repository().join(file).is_file())
    {
        harness.write(&format!("~/origin/{file}"), std::fs::read(repository().join(file)).unwrap());
    }
    harness.git(&["-C", &origin, "init", "--quiet"]);
    commit(harness, &origin);
    harness.git(&["config", "--global", &format!("url.file://{origin}.insteadOf"), URL]);
    origin
}

fn commit(harness: &Harness, origin: &str) {
    harness.git(&["-C", origin, "add", "--all"]);
    harness.git(&["-C", origin, "commit", "--quiet", "--message", "release"]);
}

#[track_caller]
fn plugin_command(harness: &Harness, args: &[&str]) {
    harness.run(harness.command("claude").arg("plugin").args(args), "").success();
}

/// Installs from [`URL`], into a folder with a space in its name.
fn install_from_git(harness: &Harness) -> String {
    std::fs::rename(harness.path("~/.claude"), harness.path(CONFIG)).unwrap();
    std::fs::rename(harness.path("~/.claude.json"), harness.path(CONFIG).join(".claude.json")).unwrap();
    harness.set_env("CLAUDE_CONFIG_DIR", &harness.path(CONFIG).to_string_lossy());
    let origin = publish(harness);
    plugin_command(harness, &["marketplace", "add", URL]);
    plugin_command(harness, &["install", "pi@pi-bridge"]);
    origin
}

fn start(harness: &Harness, args: &[&str], prompt: &str) -> Running {
    harness.spawn(harness.command("claude").args(args).arg("--print"), prompt)
}

#[track_caller]
fn assert_delegates(harness: &Harness, args: &[&str]) {
    harness.reset_server();
    harness.pi([say("installed")]);
    harness.claude([agent("pi:pi", "work")]);
    start(harness, args, "go").wait_up_to(BUILD_LIMIT).success();
    assert_signed(&harness.report(), "installed", MODEL);
}

fn write_script(path: &Path, body: &str) {
    let _ = std::fs::remove_file(path);
    std::fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

fn package(harness: &Harness, binary: &Path) -> String {
    let mut script = harness.command(repository().join("scripts/package.sh"));
    script.args(["--target", "test", "--out", "release files", "--binary"]).arg(binary);
    harness.run(&mut script, "").success().trim().into()
}

#[test]
fn an_install_from_git_builds_once_for_two_starts_and_again_after_an_update() {
    let harness = harness();
    let _turn = with_cargo(&harness);
    let origin = install_from_git(&harness);
    // The project's own cargo settings have no say in the plugin's build.
    harness.write(".cargo/config.toml", "[build]\nrustc-wrapper = \"false\"\n");

    let starts = [start(&harness, &[], "/pi:setup"), start(&harness, &[], "/pi:setup")];

    for setup in starts {
        assert_has(&setup.wait_up_to(BUILD_LIMIT).success(), &format!("✓ pi-bridge: {VERSION}"));
    }
    std::fs::rename(harness.bin.join("cargo"), harness.bin.join("no-cargo")).unwrap();
    write_script(&harness.bin.join("cargo"), "exit 1");
    assert_delegates(&harness, &[]);
    assert_has(&harness.bridge(&["doctor"]).success(), "pi@pi-bridge is enabled");

    std::fs::rename(harness.bin.join("no-cargo"), harness.bin.join("cargo")).unwrap();
    for (file, before) in [
        (".claude-plugin/plugin.json", "\"version\": \""),
        ("Cargo.toml", "\nversion = \""),
        ("Cargo.lock", "\"pi-bridge\"\nversion = \""),
    ] {
        let file = format!("~/origin/{file}");
        harness.write(
            &file,
            harness.read(&file).replace(&format!("{before}{VERSION}"), &format!("{before}99.0.0")),
        );
    }
    commit(&harness, &origin);
    plugin_command(&harness, &["marketplace", "update", "pi-bridge"]);
    plugin_command(&harness, &["update", "pi@pi-bridge"]);

    assert_delegates(&harness, &[]);
    assert_has(&start(&harness, &[], "/pi:setup").wait().success(), "✓ pi-bridge: 99.0.0");
    harness.assert_nothing_left();
}

#[test]
fn a_45_second_build_shows_its_progress_and_outlasts_the_budget_of_hooks_that_wait_for_it() {
    let harness = harness();
    let _turn = with_cargo(&harness);
    install_from_git(&harness);
    let cargo = pi_bridge::os::shell::quoted(env!("CARGO"));
    write_script(&harness.bin.join("cargo"), &format!("sleep 45; exec {cargo} \"$@\""));
    harness.pi([say("built")]);
    harness.claude([agent("pi:pi", "work")]);

    let tui = harness.tui_of(&["claude"]);
    tui.wait_for(&format!("building pi-bridge {VERSION}"));
    tui.enter("go");
    tui.wait_for("Claude has nothing to add.");
    tui.enter("/pi:setup");

    let comes = |text: &str| within(BUILD_LIMIT, || tui.screen().contains(text).then_some(())).is_some();
    assert!(comes(", once: step ") && comes("Which model"), "{}", tui.screen());
    tui.answer(&["Escape"]);
    tui.wait_for("Ready.");
    eventually("Claude has the report", || !harness.reports().is_empty());
    assert_signed(&harness.report(), "built", MODEL);
    tui.wait_until_gone("building pi-bridge");
}

#[test]
fn cargo_install_gives_the_terminal_command_and_the_plugin_uses_it() {
    let harness = harness();
    let _turn = with_cargo(&harness);
    let origin = install_from_git(&harness);
    let mut install = harness.command("cargo");
    install
        .current_dir(origin)
        .args(["install", "--locked", "--path", ".", "--root"])
        .arg(harness.bin.parent().unwrap());

    harness.spawn(&mut install, "").wait_up_to(BUILD_LIMIT).success();

    write_script(&harness.bin.join("cargo"), "exit 1");
    assert_has(&harness.run(harness.command("pi-bridge").arg("doctor"), "").success(), "Ready.");
    assert_delegates(&harness, &[]);
}

#[test]
fn a_headless_setup_names_a_command_that_switches_the_review_gate() {
    let harness = harness();
    install_from_git(&harness);
    symlink(BINARY, harness.bin.join("pi-bridge")).unwrap();

    let refusal = start(&harness, &[], "/pi:setup --enable-review-gate").wait();
    assert_eq!(refusal.code, Some(1));
    harness.run(harness.command("sh").args(["-c", refusal.stdout.rsplit('`').nth(1).unwrap()]), "").success();

    assert_has(&start(&harness, &[], "/pi:setup").wait().success(), "Review gate: on");
}

#[test]
fn without_cargo_one_message_names_the_fix_and_another_version_is_not_used() {
    let harness = harness();
    install_from_git(&harness);
    write_script(&harness.bin.join("pi-bridge"), "echo pi-bridge 0.0.1");

    let setup = start(&harness, &[], "/pi:setup").wait();

    assert_eq!((setup.code, setup.stdout.lines().count()), (Some(1), 1), "{setup:?}");
    assert_has(&setup.stdout, "cargo is not installed. Install Rust");
}

#[test]
fn a_failed_build_names_its_cause_and_its_log() {
    let harness = harness();
    let _turn = with_cargo(&harness);
    std::fs::remove_file(harness.plugin.join("libexec/pi-bridge")).unwrap();
    harness.write("../plugin/Cargo.toml", "[package");

    let setup = harness.slash("/pi:setup");

    assert_eq!(setup.code, Some(1));
    assert_has(&setup.stdout, "cargo could not build pi-bridge (error: unclosed table");
    let log = setup.stdout.split_whitespace().find_map(|word| word.strip_suffix("build.log.")).unwrap();
    assert_has(&harness.read(&format!("{log}build.log")), "Cargo.toml");
}

#[test]
fn leaving_claude_code_stops_the_build() {
    let harness = harness();
    std::fs::remove_file(harness.plugin.join("libexec/pi-bridge")).unwrap();
    write_script(&harness.bin.join("cargo"), "exec sleep 999");
    let tui = harness.tui(&[]);
    harness.process("sleep 999");

    tui.enter("/exit");

    eventually("the build has gone", || harness.processes_named("sleep 999").is_empty());
}

#[test]
fn the_release_zip_works_with_no_rust() {
    let harness = harness();
    let zip = package(&harness, Path::new(BINARY));

    assert!(zip.ends_with(&format!("release files/pi-bridge-{VERSION}-test.zip")), "{zip}");
    assert_has(&start(&harness, &["--plugin-dir", &zip], "/pi:setup").wait().success(), "Ready.");
    assert_delegates(&harness, &["--plugin-dir", &zip]);
    harness.assert_nothing_left();
}

#[test]
fn an_unpacked_zip_works_without_run_bits_in_a_path_with_spaces() {
    let harness = harness();
    let (zip, folder) = (package(&harness, Path::new(BINARY)), harness.path("~/it's my $plugin"));
    harness.run(harness.command("unzip").args(["-q", &zip, "-d"]).arg(&folder), "").success();
    for file in ["libexec/pi-bridge", "scripts/binary.sh"] {
        std::fs::set_permissions(folder.join(file), PermissionsExt::from_mode(0o644)).unwrap();
    }

    assert_delegates(&harness, &["--plugin-dir", &folder.to_string_lossy()]);
}

#[test]
fn a_zip_for_another_machine_says_so() {
    let harness = harness();
    harness.write("foreign", b"\x7fELF\0\0\0\0");

    let setup =
        start(&harness, &["--plugin-dir", &package(&harness, &harness.path("foreign"))], "/pi:setup").wait();

    assert_eq!(setup.code, Some(1));
    assert_has(&setup.stdout, "Use the release zip for this machine");
}

#[test]
fn a_checkout_uses_its_release_build() {
    let harness = harness();
    std::fs::create_dir(harness.plugin.join("target")).unwrap();
    std::fs::rename(harness.plugin.join("libexec"), harness.plugin.join("target/release")).unwrap();

    assert_delegates(&harness, &["--plugin-dir", &harness.plugin.to_string_lossy()]);
}

#[test]
fn windows_is_refused() {
    let harness = harness();
    harness.set_env("OS", "Windows_NT");

    assert_failed(&harness.delegate("work"), "Linux and macOS only. On Windows, run Claude Code inside WSL");
}

#[test]
fn the_plugin_and_the_binary_have_one_version() {
    let manifest: Value = serde_json::from_str(include_str!("../../.claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], VERSION);
}
