//! The ways of installing, each from a throwaway home, and how the plugin finds its binary.

use crate::bed;
use ::bed::*;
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

/// Puts the real cargo in the bed. Builds are unoptimised, and take turns at one cache of dependencies.
fn with_cargo(bed: &Bed) -> MutexGuard<'static, ()> {
    static CACHE: Mutex<()> = Mutex::new(());
    let home =
        std::env::var_os("CARGO_HOME").map_or(std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    for program in ["cargo", "rustc"] {
        symlink(Path::new(env!("CARGO")).with_file_name(program), bed.bin.join(program)).unwrap();
    }
    bed.set_env("CARGO_HOME", &home.to_string_lossy());
    bed.set_env("CARGO_NET_OFFLINE", "true");
    bed.set_env("CARGO_BUILD_BUILD_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/install"));
    bed.set_env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    bed.set_env("CARGO_PROFILE_RELEASE_LTO", "off");
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Commits the working tree to a repository that git reaches at [`URL`], and returns its folder.
fn publish(bed: &Bed) -> String {
    let origin = bed.path("~/origin").to_string_lossy().into_owned();
    let mut list = Command::new("git");
    list.current_dir(repository()).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    for file in bed.run(&mut list, "").success().split('\0').filter(|file| repository().join(file).is_file())
    {
        bed.write(&format!("~/origin/{file}"), std::fs::read(repository().join(file)).unwrap());
    }
    bed.git(&["-C", &origin, "init", "--quiet"]);
    commit(bed, &origin);
    bed.git(&["config", "--global", &format!("url.file://{origin}.insteadOf"), URL]);
    origin
}

fn commit(bed: &Bed, origin: &str) {
    bed.git(&["-C", origin, "add", "--all"]);
    bed.git(&["-C", origin, "commit", "--quiet", "--message", "release"]);
}

#[track_caller]
fn plugin_command(bed: &Bed, args: &[&str]) {
    bed.run(bed.command("claude").arg("plugin").args(args), "").success();
}

/// Installs from [`URL`], into a folder with a space in its name.
fn install_from_git(bed: &Bed) -> String {
    std::fs::rename(bed.path("~/.claude"), bed.path(CONFIG)).unwrap();
    std::fs::rename(bed.path("~/.claude.json"), bed.path(CONFIG).join(".claude.json")).unwrap();
    bed.set_env("CLAUDE_CONFIG_DIR", &bed.path(CONFIG).to_string_lossy());
    let origin = publish(bed);
    plugin_command(bed, &["marketplace", "add", URL]);
    plugin_command(bed, &["install", "pi@pi-bridge"]);
    origin
}

fn start(bed: &Bed, args: &[&str], prompt: &str) -> Running {
    bed.spawn(bed.command("claude").args(args).arg("--print"), prompt)
}

#[track_caller]
fn assert_delegates(bed: &Bed, args: &[&str]) {
    bed.reset_server();
    bed.pi([say("installed")]);
    bed.claude([agent("pi:pi", "work")]);
    start(bed, args, "go").wait_up_to(BUILD_LIMIT).success();
    assert_signed(&bed.report(), "installed", MODEL);
}

fn write_script(path: &Path, body: &str) {
    let _ = std::fs::remove_file(path);
    std::fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

fn package(bed: &Bed, binary: &Path) -> String {
    let mut script = bed.command(repository().join("scripts/package.sh"));
    script.args(["--target", "test", "--out", "release files", "--binary"]).arg(binary);
    bed.run(&mut script, "").success().trim().into()
}

#[test]
fn an_install_from_git_builds_once_for_two_starts_and_again_after_an_update() {
    let bed = bed();
    let _turn = with_cargo(&bed);
    let origin = install_from_git(&bed);
    // The project's own cargo settings have no say in the plugin's build.
    bed.write(".cargo/config.toml", "[build]\nrustc-wrapper = \"false\"\n");

    let starts = [start(&bed, &[], "/pi:setup"), start(&bed, &[], "/pi:setup")];

    for setup in starts {
        assert_has(&setup.wait_up_to(BUILD_LIMIT).success(), &format!("✓ pi-bridge: {VERSION}"));
    }
    std::fs::rename(bed.bin.join("cargo"), bed.bin.join("no-cargo")).unwrap();
    write_script(&bed.bin.join("cargo"), "exit 1");
    assert_delegates(&bed, &[]);
    assert_has(&bed.bridge(&["doctor"]).success(), "pi@pi-bridge is enabled");

    std::fs::rename(bed.bin.join("no-cargo"), bed.bin.join("cargo")).unwrap();
    for (file, before) in [
        (".claude-plugin/plugin.json", "\"version\": \""),
        ("Cargo.toml", "\nversion = \""),
        ("Cargo.lock", "\"pi-bridge\"\nversion = \""),
    ] {
        let file = format!("~/origin/{file}");
        bed.write(&file, bed.read(&file).replace(&format!("{before}{VERSION}"), &format!("{before}99.0.0")));
    }
    commit(&bed, &origin);
    plugin_command(&bed, &["marketplace", "update", "pi-bridge"]);
    plugin_command(&bed, &["update", "pi@pi-bridge"]);

    assert_delegates(&bed, &[]);
    assert_has(&start(&bed, &[], "/pi:setup").wait().success(), "✓ pi-bridge: 99.0.0");
    bed.assert_nothing_left();
}

#[test]
fn a_45_second_build_shows_its_progress_and_outlasts_the_budget_of_hooks_that_wait_for_it() {
    let bed = bed();
    let _turn = with_cargo(&bed);
    install_from_git(&bed);
    let cargo = shlex::try_quote(env!("CARGO")).unwrap();
    write_script(&bed.bin.join("cargo"), &format!("sleep 45; exec {cargo} \"$@\""));
    bed.pi([say("built")]);
    bed.claude([agent("pi:pi", "work")]);

    let tui = bed.tui_of(&["claude"]);
    tui.wait_for(&format!("building pi-bridge {VERSION}"));
    tui.enter("go");
    tui.wait_for("Claude has nothing to add.");
    tui.enter("/pi:setup");

    let comes = |text: &str| within(BUILD_LIMIT, || tui.screen().contains(text).then_some(())).is_some();
    assert!(comes(", once: step ") && comes("Ready."), "{}", tui.screen());
    eventually("Claude has the report", || !bed.reports().is_empty());
    assert_signed(&bed.report(), "built", MODEL);
    tui.wait_until_gone("building pi-bridge");
}

#[test]
fn cargo_install_gives_the_terminal_command_and_the_plugin_uses_it() {
    let bed = bed();
    let _turn = with_cargo(&bed);
    let origin = install_from_git(&bed);
    let mut install = bed.command("cargo");
    install
        .current_dir(origin)
        .args(["install", "--locked", "--path", ".", "--root"])
        .arg(bed.bin.parent().unwrap());

    bed.spawn(&mut install, "").wait_up_to(BUILD_LIMIT).success();

    write_script(&bed.bin.join("cargo"), "exit 1");
    assert_has(&bed.run(bed.command("pi-bridge").arg("doctor"), "").success(), "Ready.");
    assert_delegates(&bed, &[]);
}

#[test]
fn a_headless_setup_names_a_command_that_switches_the_review_gate() {
    let bed = bed();
    install_from_git(&bed);
    symlink(BINARY, bed.bin.join("pi-bridge")).unwrap();

    let refusal = start(&bed, &[], "/pi:setup --enable-review-gate").wait();
    assert_eq!(refusal.code, Some(1));
    bed.run(bed.command("sh").args(["-c", refusal.stdout.rsplit('`').nth(1).unwrap()]), "").success();

    assert_has(&start(&bed, &[], "/pi:setup").wait().success(), "Review gate: on");
}

#[test]
fn without_cargo_one_message_names_the_fix_and_another_version_is_not_used() {
    let bed = bed();
    install_from_git(&bed);
    write_script(&bed.bin.join("pi-bridge"), "echo pi-bridge 0.0.1");

    let setup = start(&bed, &[], "/pi:setup").wait();

    assert_eq!((setup.code, setup.stdout.lines().count()), (Some(1), 1), "{setup:?}");
    assert_has(&setup.stdout, "cargo is not installed. Install Rust");
}

#[test]
fn a_failed_build_names_its_cause_and_its_log() {
    let bed = bed();
    let _turn = with_cargo(&bed);
    std::fs::remove_file(bed.plugin.join("libexec/pi-bridge")).unwrap();
    bed.write("../plugin/Cargo.toml", "[package");

    let setup = bed.slash("/pi:setup");

    assert_eq!(setup.code, Some(1));
    assert_has(&setup.stdout, "cargo could not build pi-bridge (error: unclosed table");
    let log = setup.stdout.split_whitespace().find_map(|word| word.strip_suffix("build.log.")).unwrap();
    assert_has(&bed.read(&format!("{log}build.log")), "Cargo.toml");
}

#[test]
fn leaving_claude_code_stops_the_build() {
    let bed = bed();
    std::fs::remove_file(bed.plugin.join("libexec/pi-bridge")).unwrap();
    write_script(&bed.bin.join("cargo"), "exec sleep 999");
    let tui = bed.tui(&[]);
    bed.process("sleep 999");

    tui.enter("/exit");

    eventually("the build has gone", || bed.processes_named("sleep 999").is_empty());
}

#[test]
fn the_release_zip_works_with_no_rust() {
    let bed = bed();
    let zip = package(&bed, Path::new(BINARY));

    assert!(zip.ends_with(&format!("release files/pi-bridge-{VERSION}-test.zip")), "{zip}");
    assert_has(&start(&bed, &["--plugin-dir", &zip], "/pi:setup").wait().success(), "Ready.");
    assert_delegates(&bed, &["--plugin-dir", &zip]);
    bed.assert_nothing_left();
}

#[test]
fn an_unpacked_zip_works_without_run_bits_in_a_path_with_spaces() {
    let bed = bed();
    let (zip, folder) = (package(&bed, Path::new(BINARY)), bed.path("~/it's my $plugin"));
    bed.run(bed.command("unzip").args(["-q", &zip, "-d"]).arg(&folder), "").success();
    for file in ["libexec/pi-bridge", "scripts/binary.sh"] {
        std::fs::set_permissions(folder.join(file), PermissionsExt::from_mode(0o644)).unwrap();
    }

    assert_delegates(&bed, &["--plugin-dir", &folder.to_string_lossy()]);
}

#[test]
fn a_zip_for_another_machine_says_so() {
    let bed = bed();
    bed.write("foreign", b"\x7fELF\0\0\0\0");

    let setup = start(&bed, &["--plugin-dir", &package(&bed, &bed.path("foreign"))], "/pi:setup").wait();

    assert_eq!(setup.code, Some(1));
    assert_has(&setup.stdout, "Use the release zip for this machine");
}

#[test]
fn a_checkout_uses_its_release_build() {
    let bed = bed();
    std::fs::create_dir(bed.plugin.join("target")).unwrap();
    std::fs::rename(bed.plugin.join("libexec"), bed.plugin.join("target/release")).unwrap();

    assert_delegates(&bed, &["--plugin-dir", &bed.plugin.to_string_lossy()]);
}

#[test]
fn windows_is_refused() {
    let bed = bed();
    bed.set_env("OS", "Windows_NT");

    assert_failed(&bed.delegate("work"), "Linux and macOS only. On Windows, run Claude Code inside WSL");
}

#[test]
fn the_plugin_and_the_binary_have_one_version() {
    let manifest: Value = serde_json::from_str(include_str!("../../.claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], VERSION);
}
