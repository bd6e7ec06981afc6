//! Model names and defaults, on pi's real catalogue.

use crate::bed;
use ::bed::*;

const MAKERS: [&str; 6] = ["moonshotai", "google", "zai", "deepseek", "xai", "openai"];

fn logged_in_to(providers: &[&str]) -> Bed {
    let bed = bed();
    bed.reset_pi();
    bed.pi_login(providers);
    bed.rule(|request| request.is_pis().then(|| say("ok")));
    bed
}

/// The model that answers to `name`, which the run's first line must give too.
#[track_caller]
fn resolved(bed: &Bed, name: &str) -> String {
    let run = bed.bridge(&["run", "--json", "--model", name, "work"]);
    let first_line = run.stderr.lines().next().unwrap_or_default().to_owned();
    let model = run.json()["model"].as_str().unwrap().to_owned();
    assert!(name.starts_with(&model) || first_line == format!("\"{name}\" is {model}"), "{first_line}");
    model
}

/// The model that pi itself picks when it has this provider alone.
fn pis_default(provider: &str) -> String {
    let bed = logged_in_to(&[provider]);
    bed.run(bed.command("pi").env_remove("ANTHROPIC_API_KEY").args(["--print", "work"]), "").success();
    bed.last_pi_request().model().into()
}

#[test]
fn a_family_is_pis_default_at_its_maker_and_a_version_stays() {
    let bed = logged_in_to(&[&MAKERS[..], &["openrouter"]].concat());
    for (family, maker) in ["kimi", "Gemini", "GLM", "deepseek", "grok", "gpt"].into_iter().zip(MAKERS) {
        assert_eq!(resolved(&bed, family), format!("{maker}/{}", pis_default(maker)));
    }
    assert!(resolved(&bed, "gpt 5").ends_with("openai/gpt-5"));
    assert_eq!(resolved(&bed, "Kimi K2.6"), "moonshotai/kimi-k2.6");
}

#[test]
fn a_family_is_found_at_a_reseller_and_a_series_at_its_maker() {
    let bed = logged_in_to(&["openrouter"]);
    for family in ["kimi", "gemini", "glm", "deepseek", "grok"] {
        let model = resolved(&bed, family);
        let is_odd = [":", "~", "mini-", "lite", "image"]
            .iter()
            .any(|word| model.replace("gemini", "").contains(word));
        assert!(model.contains(&format!("/{family}-")) && !is_odd, "{model}");
    }

    let bed = logged_in_to(&["openai"]);
    let has_gpt_5 = bed.bridge(&["models"]).success().contains("openai/gpt-5 ");
    assert_eq!(resolved(&bed, "gpt 5"), if has_gpt_5 { "openai/gpt-5" } else { "openai/gpt-5.5" });
    assert_eq!(resolved(&bed, "openai/gpt-5.5:high"), "openai/gpt-5.5");
    assert_eq!(bed.last_pi_request().body["reasoning"]["effort"], "high");
}

#[test]
fn a_refusal_lists_the_nearest_models_with_prices_and_not_claude() {
    let bed = logged_in_to(&["openai"]);

    for name in ["gpt-5.99", "nonesuch"] {
        let refusal = bed.bridge(&["run", "--model", name, "work"]).stderr;
        assert_failed(&refusal, "in / out): openai/");
        assert_has(&refusal, " ($");
        assert_lacks(&refusal, "claude");
    }
    assert_eq!(bed.pi_requests().len(), 0);
}

#[test]
fn the_first_line_in_claude_code_says_what_the_name_is() {
    let bed = logged_in_to(&["moonshotai"]);
    bed.pi_settings(json!({"enabledModels": ["kimi-k2.6", "kimi-k3"]}));
    bed.plugin_settings(json!({"model": "kimi"}));
    let tui = bed.tui(&["--agent", "pi:pi"]);

    tui.enter("work");

    let screen = tui.wait_for("answered by pi, moonshotai/kimi-k2.6");
    assert_has(&screen[..screen.find("● ok").unwrap()], "[pi: \"kimi\" is moonshotai/kimi-k2.6]");
    eprintln!("{screen}");
}

#[test]
fn with_no_default_pi_uses_its_own_login_and_never_claude_codes_key() {
    let bed = logged_in_to(&[]);
    bed.merge_json("~/.pi/agent/models.json", json!({"providers": {"anthropic": {"baseUrl": bed.pi_url()}}}));
    assert_failed(&bed.bridge(&["run", "work"]).stderr, "no login of its own");
    assert_eq!(bed.pi_requests().len(), 0);

    bed.pi_login(&["moonshotai"]);
    assert_signed(&bed.delegate("work"), "ok", &format!("moonshotai/{}", pis_default("moonshotai")));
    assert!(resolved(&bed, "sonnet").starts_with("anthropic/claude-sonnet"));
}

#[test]
fn the_model_and_the_thinking_level_are_what_bare_pi_would_use() {
    let bed = logged_in_to(&["openai"]);
    let both = |args: &[&str]| {
        bed.run(bed.command("pi").arg("--print").args(args).arg("work"), "").success();
        bed.bridge(&[&["run"], args, &["work"]].concat()).success();
        let [bare, ours] = [2, 1].map(|back| {
            let requests = bed.pi_requests();
            let request = &requests[requests.len() - back];
            format!("{} {}", request.model(), request.body["reasoning"]["effort"])
        });
        assert_eq!(ours, bare);
        ours
    };

    bed.pi_settings(json!({"defaultProvider": "openai", "defaultModel": "gpt-4.1"}));
    assert_eq!(both(&["--model", "openai/gpt-5.5"]), "gpt-5.5 \"medium\"");
    bed.pi_settings(json!({"enabledModels": ["openai/gpt-5.4:low", "openai/gpt-5.5"]}));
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
    names.filter(|name| name.len() > 1 && *name != "default").map(String::from).collect()
}

#[test]
fn every_model_that_the_manual_names_is_in_pis_catalogue() {
    let providers = [&MAKERS[..], &["openrouter"]].concat();
    let bed = logged_in_to(&providers);
    let pages = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        pages.chain([repository().join("README.md")]).filter(|page| page.extension().unwrap() == "md");
    let mut texts: Vec<_> = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
    texts.extend(["run", "review", "race"].map(|command| bed.bridge(&[command, "--help"]).success()));
    let names =
        std::collections::BTreeSet::from_iter(texts.iter().flat_map(|text| names_in(text, &providers)));
    assert!(names.len() > 8, "{names:?}");
    bed.set_env("PI_PLUGIN_FALLBACK_MODELS", &Vec::from_iter(names).join(","));

    let report: Value = serde_json::from_str(&bed.bridge(&["doctor", "--json"]).stdout).unwrap();

    let about = |check: &str| {
        let findings =
            report["findings"].as_array().unwrap().iter().filter(|finding| finding["check"] == check);
        Vec::from_iter(findings.map(|finding| finding["detail"].to_string()))
    };
    assert_has(&about("Credentials")[0], "openrouter");
    assert_eq!(about("Model setting"), [""; 0]);
}
