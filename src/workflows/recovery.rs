//! What the guard does for commands whose process has gone.

use super::{plan, race};
use crate::os::storage::entries;
use anyhow::Result;

/// One that fails keeps no other from its turn.
pub fn recover() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut tended = vec![];
    for store in entries(&race::stores()?) {
        tended.push(runtime.block_on(race::tend(&store)));
    }
    for folder in entries(&plan::folders()?) {
        tended.push(runtime.block_on(plan::tend(&folder)));
    }
    tended.into_iter().collect()
}
