//! The TypeScript wire types are generated from the Rust ones. `UPDATE_WIRE=1 cargo test wire` rewrites them.

use std::collections::BTreeMap;
use ts_rs::{Config, TS, TypeVisitor};

#[derive(Default)]
struct Declarations(BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        let config = Config::new().with_large_int("number");
        if T::output_path().is_some() && self.0.insert(T::ident(&config), T::decl(&config)).is_none() {
            T::visit_dependencies(self);
        }
    }
}

fn check(file: &str, visit: impl FnOnce(&mut Declarations)) {
    let mut declarations = Declarations::default();
    visit(&mut declarations);
    // Whatever is JSON here is checked in Rust, where it arrives.
    declarations.0.insert("JsonValue".into(), "type JsonValue = unknown;".into());
    let types = declarations.0.values().map(|declaration| format!("\nexport {declaration}\n"));
    let generated = "// Generated from the Rust types by src/wire_tests.rs. Do not edit.\n".to_owned()
        + &types.collect::<String>();
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("UPDATE_WIRE").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == generated,
        "{file} is stale: run `UPDATE_WIRE=1 cargo test wire`"
    );
}

#[test]
fn the_hooks_wire_types_are_current() {
    use crate::claude::protocol::*;
    check("hooks/wire.ts", |all| {
        all.visit::<Request>();
        all.visit::<Out>();
        all.visit::<action::Outcomes>();
    });
}

#[test]
fn the_extensions_wire_types_are_current() {
    use crate::pi::link::*;
    check("src/pi/extension/wire.ts", |all| {
        all.visit::<Ask>();
        all.visit::<crate::pi::operation::Ruling>();
        all.visit::<crate::run::brief::Instructions>();
        all.visit::<Delivery>();
        all.visit::<Offer>();
    });
}
