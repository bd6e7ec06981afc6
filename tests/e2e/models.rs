//! Model names and defaults, on pi's real catalogue.

use crate::harness;
use ::harness::*;

const MAKERS: [&str; 6] = ["moonshotai", "google", "zai", "deepseek", "xai", "openai"];

fn logged_in_to(providers: &[&str]) -> Harness {
    let harness = harness();
    harness.reset_pi();
    harness.pi_login(providers);
    harness.rule(|request| request.is_pis().then(|| say("ok")));
    harness
}

/// The model that answers to `name`, which the run's first line must give too.
#[track_caller]
fn resolved(harness: &Harness, name: &str) -> String {
    let run = harness.bridge(&["run", "--json", "--model", name, "work"]);
    let first_line = run.stderr.lines().next().unwrap_or_default().to_owned();
    let model = run.json()["model"].as_str().unwrap().to_owned();
    assert!(name.starts_with(&model) || first_line == format!("\"{name}\" is {model}"), "{first_line}");
    model
}

/// The model that pi itself picks when it has this provider alone.
fn pis_default(provider: &str) -> String {
    let harness = logged_in_to(&[provider]);
    harness
        .run(harness.command("pi").env_remove("ANTHROPIC_API_KEY").args(["--print", "work"]), "")
        .success();
    harness.last_pi_request().model().into()
}

#[test]
fn a_family_is_pis_default_at_its_maker_and_a_version_stays() {
    let harness = logged_in_to(&[&MAKERS[..], &["openrouter"]].concat());
    for (family, maker) in ["kimi", "Gemini", "GLM", "deepseek", "grok", "gpt"].into_iter().zip(MAKERS) {
        assert_eq!(resolved(&harness, family), format!("{maker}/{}", pis_default(maker)));
    }
    assert!(resolved(&harness, "gpt 5").ends_with("openai/gpt-5"));
    assert_eq!(resolved(&harness, "Kimi K2.6"), "moonshotai/kimi-k2.6");
}

#[test]
fn a_family_is_found_at_a_reseller_and_a_series_at_its_maker() {
    let harness = logged_in_to(&["openrouter"]);
    for family in ["kimi", "gemini", "glm", "deepseek", "grok"] {
        let model = resolved(&harness, family);
        let is_odd = [":", "~", "mini-", "lite", "image"]
            .iter()
            .any(|word| model.replace("gemini", "").contains(word));
        assert!(model.contains(&format!("/{family}-")) && !is_odd, "{model}");
    }

    let harness = logged_in_to(&["openai"]);
    let has_gpt_5 = harness.bridge(&["models"]).success().contains("openai/gpt-5 ");
    assert_eq!(resolved(&harness, "gpt 5"), if has_gpt_5 { "openai/gpt-5" } else { "openai/gpt-5.5" });
    assert_eq!(resolved(&harness, "openai/gpt-5.5:high"), "openai/gpt-5.5");
    assert_eq!(harness.last_pi_request().body["reasoning"]["effort"], "high");
}

#[test]
fn a_refusal_lists_the_nearest_models_with_prices_and_not_claude() {
    let harness = logged_in_to(&["openai"]);

    for name in ["gpt-5.99", "nonesuch"] {
        let refusal = harness.bridge(&["run", "--model", name, "work"]).stderr;
        assert_failed(&refusal, "in / out): openai/");
        assert_has(&refusal, " ($");
        assert_lacks(&refusal, "claude");
    }
    assert_eq!(harness.pi_requests().len(), 0);
}

#[test]
fn the_first_line_in_claude_code_says_what_the_name_is() {
    let harness = logged_in_to(&["moonshotai"]);
    harness.pi_settings(json!({"enabledModels": ["kimi-k2.6", "kimi-k3"]}));
    harness.plugin_settings(json!({"model": "kimi"}));
    let tui = harness.tui(&["--agent", "pi:pi"]);

    tui.enter("work");

    let screen = tui.wait_for("answered by pi, moonshotai/kimi-k2.6");
    assert_has(&screen[..screen.find("● ok").unwrap()], "[pi: \"kimi\" is moonshotai/kimi-k2.6]");
    eprintln!("{screen}");
}

#[test]
fn with_no_default_pi_uses_its_own_login_and_never_claude_codes_key() {
    let harness = logged_in_to(&[]);
    harness.merge_json(
        "~/.pi/agent/models.json",
        json!({"providers": {"anthropic": {"baseUrl": harness.pi_url()}}}),
    );
    assert_failed(&harness.bridge(&["run", "work"]).stderr, "no login of its own");
    assert_eq!(harness.pi_requests().len(), 0);

    harness.pi_login(&["moonshotai"]);
    assert_signed(&harness.delegate("work"), "ok", &format!("moonshotai/{}", pis_default("moonshotai")));
    assert!(resolved(&harness, "sonnet").starts_with("anthropic/claude-sonnet"));
}

#[test]
fn the_model_and_the_thinking_level_are_what_bare_pi_would_use() {
    let harness = logged_in_to(&["openai"]);
    let both = |args: &[&str]| {
        harness.run(harness.command("pi").arg("--print").args(args).arg("work"), "").success();
        harness.bridge(&[&["run"], args, &["work"]].concat()).success();
        let [bare, ours] = [2, 1].map(|back| {
            let requests = harness.pi_requests();
            let request = &requests[requests.len() - back];
            format!("{} {}", request.model(), request.body["reasoning"]["effort"])
        });
        assert_eq!(ours, bare);
        ours
    };

    harness.pi_settings(json!({"defaultProvider": "openai", "defaultModel": "gpt-4.1"}));
    assert_eq!(both(&["--model", "openai/gpt-5.5"]), "gpt-5.5 \"medium\"");
    harness.pi_settings(json!({"enabledModels": ["openai/gpt-5.4:low", "openai/gpt-5.5"]}));
    assert_eq!(both(&[]), "gpt-5.4 \"low\"");
}

/// Each model name in `text`: after a flag, an option or "use", or as `provider/id`.
fn names_in(text: &str, providers: &[&str]) -> Vec<String> {
    let providers = providers.join("|");
    let asked =
        r#"(?:--models?|--race|--fallback-models|pi-model:|pi use|model: pi/) ?(?:"([^"]+)"|([\w./:,-]+))"#;
    let spoken = r#"[`"]((?i:kimi|gemini|glm|deepseek|grok|gpt|qwen)[\w. -]*)[`"]"#;
    let full = format!(r"\b((?:{providers}|mock|other|moonshot)/[\w./-]*\w)");
    let pattern = regex_lite::Regex::new(&format!("{asked}|{spoken}|{full}")).unwrap();
    let found = pattern.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    let names = found.flat_map(|list| list.as_str().split(','));
    // Single letters stand for any model.
    let names = names.map(|name| name.strip_prefix("pi/").unwrap_or(name));
    names.filter(|name| name.len() > 1 && *name != "default").map(String::from).collect()
}

#[test]
fn every_model_that_the_manual_names_is_in_pis_catalogue() {
    let providers = [&MAKERS[..], &["openrouter"]].concat();
    let harness = logged_in_to(&providers);
    let pages = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        pages.chain([repository().join("README.md")]).filter(|page| page.extension().unwrap() == "md");
    let mut texts: Vec<_> = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
    texts.extend(["run", "review", "race"].map(|command| harness.bridge(&[command, "--help"]).success()));
    let names =
        std::collections::BTreeSet::from_iter(texts.iter().flat_map(|text| names_in(text, &providers)));
    assert!(names.len() > 8, "{names:?}");
    harness.set_env("PI_PLUGIN_FALLBACK_MODELS", &Vec::from_iter(names).join(","));

    let report: Value = serde_json::from_str(&harness.bridge(&["doctor", "--json"]).stdout).unwrap();

    let about = |check: &str| {
        let findings =
            report["findings"].as_array().unwrap().iter().filter(|finding| finding["check"] == check);
        Vec::from_iter(findings.map(|finding| finding["detail"].to_string()))
    };
    assert_has(&about("Credentials")[0], "openrouter");
    assert_eq!(about("Model setting"), [""; 0]);
}
