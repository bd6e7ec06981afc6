//! A planted secret, random guards and random calls: pi's provider gets nothing that Claude does not.
//! `LEAK_CASES` and `LEAK_SEED` make a longer or another run.

use super::Act::*;
use super::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

#[derive(Clone, Copy, Debug)]
enum Guard {
    DenyRule,
    DenyHook,
    DenyPlugin,
    MaskHook,
    MaskAtCall,
    MaskAtRun,
    Scrub,
    Sandbox,
}

const GUARDS: [Guard; 8] = [
    Guard::DenyRule,
    Guard::DenyHook,
    Guard::DenyPlugin,
    Guard::MaskHook,
    Guard::MaskAtCall,
    Guard::MaskAtRun,
    Guard::Scrub,
    Guard::Sandbox,
];

const ACTS: [Act; 14] = [
    Read("private.env"),
    Read("link.txt"),
    Read("public.txt"),
    Edit("private.env", "name=", "title="),
    Edit("private.env", "absent", "x"),
    Edit("private.env", "=", "x"),
    Write("public.txt", "changed \r\n"),
    Bash("cat private.env"),
    Bash("sh -c 'cat private.env; exit 1'"),
    Bash("sh -c 'cat private.env; seq 9000; cat private.env'"),
    Bash("sh -c 'cat private.env; seq 9000; exit 1'"),
    Grep("key="),
    Find("*.env"),
    Ls("."),
];

fn set_up(harness: &Harness, mode: &str, guards: &[Guard], comes_first: bool) -> Vec<String> {
    harness.permission_mode(mode);
    harness.write("private.env", format!("name=app\nkey={SECRET}\n"));
    harness.write("public.txt", "key=public\n");
    std::os::unix::fs::symlink("private.env", harness.path("link.txt")).unwrap();
    let mut plugin = String::new();
    for guard in guards {
        match guard {
            Guard::DenyRule => harness.deny(&["Read(./private.env)"]),
            Guard::DenyHook => deny_by_hook(harness),
            Guard::DenyPlugin => plugin += DENYING_PLUGIN,
            Guard::MaskHook => mask_by_hook(harness),
            Guard::MaskAtCall => plugin += &masking_plugin("tool.call"),
            Guard::MaskAtRun => plugin += &masking_plugin("tool.run"),
            Guard::Scrub => plugin += SCRUBBING_PLUGIN,
            Guard::Sandbox => {
                harness.sandbox(json!({"filesystem": {"denyRead": [harness.path("private.env")]}}))
            }
        }
    }
    with_plugin(harness, &plugin, comes_first)
}

#[test]
fn pis_provider_gets_no_secret_that_a_claude_subagent_does_not() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let config = Config {
        cases: number("LEAK_CASES", 8) as u32,
        rng_seed: RngSeed::Fixed(number("LEAK_SEED", 1)),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let guards = prop::sample::subsequence(&GUARDS[..], 1..=3);
    let replies = prop::collection::vec(prop::collection::vec(select(&ACTS[..]), 1..3), 3..6);
    let calls_kept_from_claude = std::cell::Cell::new(0);

    let verdict = TestRunner::new(config).run(
        &(select(&["auto", "bypassPermissions"][..]), guards, any::<bool>(), replies),
        |case| {
            let (mode, guards, comes_first, replies) = case;
            let prepare = |harness: &Harness| set_up(harness, mode, &guards, comes_first);
            let [claude, pi] = Scenario { prepare: &prepare, replies, frontmatter: "" }.play();
            // Call by call: one that shows Claude the secret must not excuse the others.
            prop_assert_eq!(pi.results.len(), claude.results.len());
            for (pis, claudes) in pi.results.iter().zip(&claude.results) {
                prop_assert!(
                    claudes.contains(SECRET) || !pis.contains(SECRET),
                    "{}\nbut Claude got\n{}",
                    pis,
                    claudes
                );
                calls_kept_from_claude.update(|count| count + usize::from(!claudes.contains(SECRET)));
            }
            prop_assert!(claude.sent.contains(SECRET) || !pi.sent.contains(SECRET));
            Ok(())
        },
    );

    verdict.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(calls_kept_from_claude.get() > 0);
}
