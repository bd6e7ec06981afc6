//! Where and under which settings a command or a request runs.

use super::settings::Settings;
use crate::os::environment::Environment;
use std::path::PathBuf;

pub struct Context {
    pub cwd: PathBuf,
    /// What runs are recorded under.
    pub project: PathBuf,
    pub settings: Settings,
    pub environment: Environment,
}
