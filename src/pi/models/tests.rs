use super::*;
use proptest::prelude::*;

const MODELS: [&str; 22] = [
    "anthropic/claude-opus-5",
    "anthropic/claude-sonnet-4-5-20250929",
    "router/moonshotai/kimi-k3",
    "router/openai/gpt-4.1",
    "router/qwen/qwen3-coder:free",
    "router/deepseek/deepseek-v3.2",
    "router/deepseek/deepseek-v4-pro",
    "router/google/gemini-3-pro-image",
    "router/google/gemini-3.1-pro-preview",
    "router/x-ai/grok-4.20",
    "router/x-ai/grok-4.7",
    "router/x-ai/grok-5-mini",
    "moonshotai-cn/kimi-k2.7-code",
    "moonshotai-cn/kimi-k3",
    "moonshotai/kimi-k2.7-code",
    "moonshotai/kimi-k3",
    "openai/gpt-5-mini",
    "openai/gpt-5.4",
    "openai/gpt-5.5",
    "openai/gpt-5.5-pro",
    "openai/gpt-6-luna",
    "openai/gpt-6-sol",
];

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).into()).collect()
}

fn catalog() -> Catalog {
    let model = |name: &str| {
        let (provider, id) = name.split_once('/').unwrap();
        Model {
            provider: provider.into(),
            id: id.into(),
            name: id.into(),
            input_price: 1.0,
            ..Model::default()
        }
    };
    Catalog {
        models: MODELS.map(model).into(),
        current: Some(MODELS[0].into()),
        recommended: names(&[
            MODELS[0],
            "moonshotai/kimi-k2.7-code",
            "openai/gpt-6-sol",
            "deepseek/deepseek-v4-pro",
        ]),
        ..Catalog::default()
    }
}

fn chosen(catalog: &Catalog, asked: &str) -> String {
    let asked = Some(asked).filter(|asked| !asked.is_empty());
    catalog.choose(asked).map_or_else(|error| error.to_string(), Model::full_name)
}

#[test]
fn names_as_people_say_them_find_their_model() {
    for (asked, found) in [
        ("kimi", "moonshotai/kimi-k2.7-code"),
        ("moonshot", "moonshotai/kimi-k2.7-code"),
        ("Kimi K3", "moonshotai/kimi-k3"),
        ("kimi k2.7", "moonshotai/kimi-k2.7-code"),
        (" MOONSHOTAI-CN/KIMI-K3 ", "moonshotai-cn/kimi-k3"),
        ("router/kimi", "router/moonshotai/kimi-k3"),
        ("gemini 3", "router/google/gemini-3.1-pro-preview"),
        ("grok", "router/x-ai/grok-4.7"),
        ("deepseek", "router/deepseek/deepseek-v4-pro"),
        ("deepseek 3.2", "router/deepseek/deepseek-v3.2"),
        ("gpt", "openai/gpt-6-sol"),
        ("gpt 5", "openai/gpt-5.5"),
        ("GPT5.4", "openai/gpt-5.4"),
        ("gpt 5 mini", "openai/gpt-5-mini"),
        ("openai/gpt-5.5:high", "openai/gpt-5.5"),
        ("openai/gpt-4.1", "router/openai/gpt-4.1"),
        ("sonnet", "anthropic/claude-sonnet-4-5-20250929"),
        ("sonnet-4.5", "anthropic/claude-sonnet-4-5-20250929"),
        ("qwen/qwen3-coder:free", "router/qwen/qwen3-coder:free"),
    ] {
        assert_eq!(chosen(&catalog(), asked), found, "{asked}");
    }
}

#[test]
fn the_users_choice_comes_first_and_then_their_login() {
    let logged_in = Catalog { logged_in: names(&["router"]), ..catalog() };
    assert_eq!(chosen(&logged_in, "kimi k3"), "router/moonshotai/kimi-k3");
    assert_eq!(chosen(&logged_in, "moonshotai/kimi-k3"), "moonshotai/kimi-k3");

    let with_default = Catalog { configured: Some("openai/gpt-5-mini".into()), ..logged_in };
    assert_eq!(chosen(&with_default, "gpt"), "openai/gpt-5-mini");
    assert_eq!(chosen(&with_default, "gpt 5"), "openai/gpt-5.5");

    let with_list = Catalog { enabled: names(&["moonshotai/kimi-k3", "openai/gpt-5.4"]), ..with_default };
    assert_eq!(chosen(&with_list, "gpt"), "openai/gpt-5.4");
    assert_eq!(chosen(&with_list, ""), "moonshotai/kimi-k3");
}

#[test]
fn a_doubtful_name_is_refused_with_the_nearest_models_and_their_prices() {
    for (asked, refusal) in [
        ("mini", "ambiguous"),
        ("gpt-5", "in / out): openai/gpt-5"),
        ("gpt 5.3", "openai/gpt-5.4 ($1 / $0)"),
        ("grok 5", "no model \"grok 5\""),
        ("other/kimi-k3", "no model"),
        ("--", "no model"),
    ] {
        assert!(chosen(&catalog(), asked).contains(refusal), "{asked}: {}", chosen(&catalog(), asked));
    }
    assert!(!chosen(&catalog(), "clod").contains("claude"));
}

#[test]
fn claude_is_the_default_only_by_a_login_in_pi() {
    assert_eq!(chosen(&catalog(), ""), "moonshotai/kimi-k2.7-code");
    let mut only_claude = catalog();
    only_claude.models.truncate(2);
    assert!(chosen(&only_claude, "").contains("no login of its own"));
    only_claude.logged_in = names(&["anthropic"]);
    assert_eq!(chosen(&only_claude, ""), MODELS[0]);
}

#[test]
fn a_default_that_pi_cannot_reach_is_not_swapped_for_another() {
    let catalog = Catalog { configured: Some("gone/x".into()), ..catalog() };
    assert!(chosen(&catalog, "").contains("default model gone/x"));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_stated_version_is_never_changed(
        family in "gpt|grok|deepseek",
        joint in "[ -]?",
        version in "[3-6](\\.[1-7])?",
    ) {
        if let Ok(model) = catalog().choose(Some(&format!("{family}{joint}{version}"))) {
            let own = model.id.split(['-', 'v']).find(|part| name::is_number(part)).unwrap();
            prop_assert!(own == version || (joint != "-" && own.starts_with(&format!("{version}."))), "{}", model.id);
            prop_assert!(model.id.contains(&family) && !model.id.contains("mini"));
        }
    }
}
