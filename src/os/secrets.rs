//! Files that hold secrets, going by their names.

use globset::{GlobBuilder, GlobSet};
use std::path::Path;
use std::sync::LazyLock;

const SECRET: [&str; 14] = [
    ".env",
    ".env[._-]*",
    "*.env",
    ".{envrc,netrc,npmrc,pypirc,pgpass,htpasswd,git-credentials,dev.vars}",
    "id_{rsa,dsa,ecdsa,ed25519}*",
    "*.{pem,key,p8,p12,pfx,ppk,jks,keystore,kdbx}",
    "*.{tfvars,tfvars.json,tfstate,tfstate.backup}",
    "{credentials,.credentials,kubeconfig,.secrets}",
    "{credentials,.credentials,secret,secrets,.secrets}.{json,yml,yaml,toml,ini,txt,properties}",
    "auth.json",
    "client_secret*.json",
    "service[_-]account*.json",
    "*.secret",
    "*.secrets",
];
const HARMLESS: [&str; 2] = ["*[._-]{example,sample,template,dist,pub}", "{example,sample,template}.*"];

fn names(patterns: &[&str]) -> GlobSet {
    let globs = patterns.iter().map(|pattern| GlobBuilder::new(pattern).case_insensitive(true).build());
    globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).expect("the patterns are valid")
}

pub fn is_secret(path: &Path) -> bool {
    static SECRET_NAMES: LazyLock<GlobSet> = LazyLock::new(|| names(&SECRET));
    static HARMLESS_NAMES: LazyLock<GlobSet> = LazyLock::new(|| names(&HARMLESS));
    path.file_name().is_some_and(|name| SECRET_NAMES.is_match(name) && !HARMLESS_NAMES.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_their_templates_and_from_code() {
        for name in
            [".env", "app/.ENV.local", "prod.env", "id_ed25519", "tls/server.key", "secrets.yml", ".npmrc"]
        {
            assert!(is_secret(Path::new(name)), "{name}");
        }
        for name in
            [".env.example", "example.env", "id_rsa.pub", "secrets.rs", ".env/lib.py", "keys.ts", "env.d.ts"]
        {
            assert!(!is_secret(Path::new(name)), "{name}");
        }
    }
}
