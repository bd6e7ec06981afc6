//! Changes that are easy to miss, and changes too large to read.

use super::*;

#[test]
fn a_dirty_submodule_a_disguised_file_and_an_overwritten_staged_change_are_reviewed() {
    let harness = changed_project();
    let script = "git init -q ~/lib; (cd ~/lib; echo old > lib.txt; git add .; git commit -qm lib)
        git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qam lib
        echo DIRTY >> lib/lib.txt; echo KEY=HUSH > lib/.env; git init -q nested
        echo 'sly.py -diff' > .gitattributes; echo DISGUISED > sly.py
        echo STAGED >> app.py; git add app.py; echo OVERWRITTEN > app.py";
    harness.run(harness.command("sh").args(["-ec", script]), "").success();
    harness.pi([objects(&[finding("high", "Bad", "lib/lib.txt", 2)])]);

    let report = harness.bridge(&["review"]).success();

    for line in ["+++ b/lib/lib.txt", "+DIRTY", "+DISGUISED", "+STAGED", "+OVERWRITTEN"] {
        assert_has(&last_prompt(&harness), line);
    }
    assert_lacks(&last_prompt(&harness), "HUSH");
    assert_has(&report, "Left out as repositories of their own: nested");
    assert_lacks(&report, "unverified");
}

#[test]
fn data_lock_and_generated_files_go_by_name() {
    let harness = changed_project();
    harness.write("big.csv", "1,BULK,3\n".repeat(350_000));
    harness.write("rows.csv", "1,BULK,3\n".repeat(10_000));
    harness.write("few.csv", "1,FEW,3\n");
    harness.write("Cargo.lock", "BULK\n");
    harness.write("app.min.js", "BULK\n");
    always_approve(&harness);

    let report = harness.bridge(&["review", "--max-dollars", "0.5"]).success();

    assert_lacks(&last_prompt(&harness), "BULK");
    ["b/big.csv", "b/Cargo.lock", "+1,FEW"].iter().for_each(|part| assert_has(&last_prompt(&harness), part));
    assert_has(&report, "generated files: Cargo.lock, app.min.js, rows.csv");
    assert_has(&report, "over 2 MiB: big.csv");
    assert_eq!(harness.pi_requests().len(), 1);
}

#[test]
fn the_cap_covers_all_shards_and_a_diff_past_it_or_past_the_limit_asks_no_model() {
    let harness = changed_project();
    let source = "a line of source\n".repeat(60_000);
    harness.write("0.py", &source);
    harness.rule(|_| Some(approves().tokens(200_000, 0)));

    assert_has(&harness.bridge(&["review", "--max-dollars", "0.1"]).stderr, "No model was asked");
    assert_eq!(harness.pi_requests().len(), 0);
    assert_failed(&harness.bridge(&["review", "--max-dollars", "0.3"]).stdout, "the command reached its cap");
    assert_eq!(harness.pi_requests().len(), 2);
    let status = harness.bridge(&["status", "--json"]).json();
    assert_eq!((status.as_array().unwrap().len(), &status[0]["usage"]["cost"]), (1, &json!(0.4)));

    (1..20).for_each(|number| harness.write(&format!("{number}.py"), &source));
    assert_has(&harness.bridge(&["review", "--models", "kimi-k2,glm-5"]).stderr, "over the limit of 16 MiB");
    assert_eq!(harness.pi_requests().len(), 2);
}

#[test]
fn a_model_that_states_no_context_gets_small_requests() {
    let harness = changed_project();
    let provider = json!({ "baseUrl": format!("{}/v1", harness.url()), "api": "openai-completions", "apiKey": "scripted",
        "models": [{ "id": "vague", "name": "vague", "reasoning": false, "input": ["text"], "contextWindow": 0, "maxTokens": 4000,
            "cost": { "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0 } }] });
    harness.pi_extension("vague", &format!("pi.registerProvider('local', {provider});"));
    harness.write("big.py", "a line of source\n".repeat(5000));
    always_approve(&harness);

    assert_has(&harness.bridge(&["review", "--model", "local/vague"]).success(), "split into 2 shards");
}

#[test]
fn incremental_in_a_shallow_clone_never_takes_the_whole_repository() {
    let harness = changed_project();
    harness.commit_all();
    harness.git(&[
        "clone",
        "--quiet",
        "--depth=1",
        &format!("file://{}", harness.project.display()),
        "../shallow",
    ]);

    let refusal = harness.run(
        harness.bridge_command(&["review", "--incremental"]).current_dir(harness.path("../shallow")),
        "",
    );

    assert_has(&refusal.stderr, "git fetch --deepen=1");
    assert_eq!(harness.pi_requests().len(), 0);
}

#[test]
fn sarif_escapes_braces_and_gives_every_result_a_file_and_a_region() {
    let harness = changed_project();
    harness
        .pi([objects(&[finding("high", "Uses {0} and {}", "app.py", 99), finding("low", "Vague", "", 1)])]);

    let sarif = harness.bridge(&["review", "--sarif"]).json();

    let results = sarif["runs"][0]["results"].as_array().unwrap();
    for part in ["Uses {{0}} and {{}}", "Unverified location: app.py:99"] {
        assert_has(results[0]["message"]["text"].as_str().unwrap(), part);
    }
    let place =
        json!({ "artifactLocation": { "uri": "app.py" }, "region": { "startLine": 1, "endLine": 1 } });
    assert_eq!(
        Vec::from_iter(results.iter().map(|result| &result["locations"][0]["physicalLocation"])),
        [&place; 2]
    );
}
