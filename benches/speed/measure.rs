//! Interleaved rounds, medians and ratios.

use harness::Harness;
use std::time::Instant;

pub type Contender<'a, const M: usize> = (&'a str, &'a dyn Fn() -> [f64; M]);

pub fn ms(from: Instant, to: Instant) -> f64 {
    to.duration_since(from).as_secs_f64() * 1000.0
}

/// How long `work` takes, in milliseconds.
pub fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    ms(start, Instant::now())
}

pub fn quantile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// Runs the contenders in turn, `rounds` times after one round that warms the caches. With no
/// `rounds`, that one counts. Each gives one figure per unit. Prints and returns the medians.
pub fn compare<const N: usize, const M: usize>(
    harness: &Harness,
    rounds: usize,
    units: [&str; M],
    contenders: [Contender<'_, M>; N],
) -> [[f64; M]; N] {
    let rounds = std::env::var("BENCH_ROUNDS").map_or(rounds, |count| count.parse().unwrap());
    let mut samples = [(); N].map(|()| vec![]);
    for round in 0..=rounds {
        for turn in 0..N {
            let at = (turn + round) % N;
            harness.reset_server();
            let figures = contenders[at].1();
            harness.assert_nothing_left();
            if round > 0 || rounds == 0 {
                samples[at].push(figures);
            }
        }
    }
    std::array::from_fn(|at| {
        std::array::from_fn(|unit| {
            let figures: Vec<_> = samples[at].iter().map(|figures| figures[unit]).collect();
            let [low, median, high] = [0.0, 0.5, 1.0].map(|share| quantile(&figures, share));
            println!(
                "  {:<34}{median:>9.1} {:<16} range {low:.1} to {high:.1}",
                contenders[at].0, units[unit]
            );
            median
        })
    })
}

pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

pub fn ratio(what: &str, value: f64, target: Target) {
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    let target = match target {
        Target::AtLeast(least) => format!("target at least {least}: {}", verdict(value >= least)),
        Target::AtMost(most) => format!("target at most {most}: {}", verdict(value <= most)),
        Target::None => String::new(),
    };
    println!("  => {what}: {value:.2}  {target}");
}
