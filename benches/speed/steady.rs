//! Tool calls and streaming.

use crate::measure::{Target, compare, ms, quantile, ratio};
use crate::{NATIVE, bare_pi, claude_starts, harness, session};
use ::harness::*;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

const CALLS: usize = 2000;
const TOKENS: usize = 300;

/// `count` replies that each read another line of a file, and a last one.
pub fn reads(harness: &Harness, is_pis: bool, count: usize) -> Vec<Reply> {
    harness.write("lines.txt", (0..=count).map(|n| format!("line {n}\n")).collect::<String>());
    let (tool, key) = if is_pis { ("read", "path") } else { ("Read", "file_path") };
    let read = |line| call(tool, json!({key: harness.path("lines.txt"), "offset": line, "limit": 1}));
    // The pause lets the parent's own turn end first.
    (1..=count).map(|line| read(line).delayed(if line == 1 { 300 } else { 0 })).chain([say("ok")]).collect()
}

/// From the end of each reply to the next request.
pub fn round_trips(requests: &[Request]) -> Vec<f64> {
    requests.windows(2).map(|pair| ms(pair[0].closed_at().unwrap(), pair[1].at)).collect()
}

pub fn tool_calls() {
    let harness = harness();
    let ends = |session: Running| {
        session.wait_up_to(20 * PATIENCE).success();
        let trips = round_trips(&harness.requests(|request| !request.is_main_loops()));
        assert_eq!(trips.len(), CALLS);
        let up_to = |call: usize| quantile(&trips[call - 21..call], 0.5);
        [trips[0], up_to(500), up_to(CALLS)]
    };
    let ours = || {
        harness.pi(reads(&harness, true, CALLS));
        claude_starts(&harness, "pi:pi", &["work"], 0);
        ends(session(&harness, "pi:pi", "do it"))
    };
    let bare = || {
        harness.pi(reads(&harness, true, CALLS));
        ends(bare_pi(&harness, &[], "work"))
    };
    let native = || {
        harness.claude_subagent(reads(&harness, false, CALLS));
        claude_starts(&harness, NATIVE, &["work"], 0);
        ends(session(&harness, NATIVE, "do it"))
    };
    let units = ["ms, 1st call", "ms, 500th call", "ms, 2,000th call"];
    // One round takes minutes.
    let [ours, bare, native] =
        compare(&harness, 0, units, [("pi-bridge", &ours), ("bare pi", &bare), ("native subagent", &native)]);
    for (at, call) in ["1st", "500th", "2,000th"].iter().enumerate() {
        ratio(
            &format!("{call} call, of bare pi plus native"),
            ours[at] / (bare[at] + native[at]),
            Target::AtMost(1.25),
        );
    }
}

/// Scripts numbered tokens. Each gate opens as its token is sent.
fn tokens(harness: &Harness) -> Vec<Gate> {
    let sent: Vec<_> = (0..TOKENS).map(|_| Gate::default()).collect();
    let opening = say("ready ").pause(300);
    harness.pi([sent
        .iter()
        .enumerate()
        .fold(opening, |reply, (n, gate)| reply.pause(10).open(gate).say(format!("<{n}>")))]);
    sent
}

/// Adds the delay of each further token that `output` holds.
fn note_arrivals(output: &str, sent: &[Gate], delays: &mut Vec<f64>) {
    let now = Instant::now();
    while output.contains(&format!("<{}>", delays.len())) {
        delays.push(ms(sent[delays.len()].opened_at().unwrap(), now));
    }
}

pub fn token_latency() {
    let harness = harness();
    let ours = || {
        let (sent, mut delays) = (tokens(&harness), vec![]);
        let mut command =
            harness.claude_command(&["--agent", "pi:pi", "--output-format", "stream-json", "--verbose"]);
        command
            .args(["--include-partial-messages", "--print", "work"])
            .stdin(Stdio::null())
            .stderr(Stdio::null());
        let mut claude = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(claude.stdout.take().unwrap())
            .lines()
            .for_each(|line| note_arrivals(&line.unwrap(), &sent, &mut delays));
        assert!(claude.wait().unwrap().success() && delays.len() == TOKENS);
        [quantile(&delays, 0.99)]
    };
    let polled = || {
        let (sent, mut delays) = (tokens(&harness), vec![]);
        let pi = bare_pi(&harness, &[], "work");
        while delays.len() < TOKENS {
            std::thread::sleep(Duration::from_millis(150));
            note_arrivals(&pi.stdout(), &sent, &mut delays);
        }
        pi.wait().success();
        [quantile(&delays, 0.99)]
    };
    let [[ours], [polled]] =
        compare(&harness, 3, ["ms, p99"], [("pi-bridge", &ours), ("pi, polled every 150 ms", &polled)]);
    ratio("of the polling loop", ours / polled, Target::AtMost(0.1));
}
