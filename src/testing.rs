//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every machine.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(0x5eed), failure_persistence: None, ..Config::default() }
}
