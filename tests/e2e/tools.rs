//! pi's tools through Claude Code, compared with pi alone. Wherever a Claude subagent would fare
//! the same, a script must leave the same bytes on disk and show pi's model the same words.

use crate::{PIXEL, files, harness};
use ::harness::*;

/// What pi's model was shown, without what must differ: the harness's place and temporary names.
/// Claude Code may trim a command's output, so blank lines at its end do not count.
fn shown(harness: &Harness) -> Vec<String> {
    let place = harness.home.parent().unwrap().to_str().unwrap();
    let comparable = |result: String| {
        let result = result.replace(place, "").replace("\n\n\n", "\n\n");
        result.split("Full output: ").next().unwrap().trim_end_matches('\n').to_owned()
    };
    harness.last_pi_request().tool_results().into_iter().map(comparable).collect()
}

/// Runs `script` on pi alone and through Claude Code. Returns the second harness and its session.
#[track_caller]
fn same_as_bare_pi(prepare: impl Fn(&Harness), script: Vec<Reply>) -> (Harness, Exit) {
    let [bare, bridged] = [(); 2].map(|()| {
        let harness = harness();
        harness.allow(&["Read", "Edit", "Write", "Bash"]);
        prepare(&harness);
        harness.pi(script.iter().cloned().chain([say("done")]));
        harness
    });
    bare.run(bare.command("pi").args(["--mode", "json"]), "work").success();
    bridged.claude([agent("pi:pi", "work")]);
    let session = bridged.headless("go", &[]);

    assert_signed(&bridged.report(), "done", MODEL);
    for (index, (through, alone)) in shown(&bridged).iter().zip(shown(&bare)).enumerate() {
        assert!(*through == alone, "result {index}:\n{through:.300?}\nbut pi alone shows:\n{alone:.300?}");
    }
    assert_eq!(shown(&bridged).len(), shown(&bare).len());
    assert_eq!(files(&bridged.project), files(&bare.project));
    assert_eq!(files(&bridged.home), files(&bare.home));
    assert_eq!(bridged.last_pi_request().body["tools"], bare.last_pi_request().body["tools"]);
    let system = |harness: &Harness| {
        harness.last_pi_request().system().replace(harness.home.parent().unwrap().to_str().unwrap(), "")
    };
    assert_eq!(system(&bridged), system(&bare));
    assert_eq!(bridged.side_requests().len(), 0);
    (bridged, session)
}

fn read(input: Value) -> Reply {
    call("read", input)
}

fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

fn write(path: &str, content: &str) -> Reply {
    call("write", json!({"path": path, "content": content}))
}

fn edit(path: &str, edits: &[(&str, &str)]) -> Reply {
    let edits: Vec<_> = edits.iter().map(|(old, new)| json!({"oldText": old, "newText": new})).collect();
    call("edit", json!({"path": path, "edits": edits}))
}

#[test]
fn reads_show_what_pi_alone_shows() {
    let prepare = |harness: &Harness| {
        harness.write("lines.txt", (1..=50_000).map(|n| format!("line {n}\n")).collect::<String>());
        harness.write("wide.txt", format!("{}\n", "wide ".repeat(200)).repeat(400));
        harness.write("long-lines.txt", format!("{}\nend\n", "y".repeat(9000)));
        harness.write("plain.txt", "one\ntwo  \n\n\t3\tx");
        harness.write("empty.txt", "");
        harness.write("sub dir/it's.txt", "odd name\n");
        harness.write("~/notes.txt", "at home\n");
    };
    let paths = ["lines.txt", "wide.txt", "long-lines.txt", "plain.txt", "plain.txt"];
    let more = ["empty.txt", "./sub dir/../sub dir/it's.txt", "~/notes.txt"];
    let mut script: Vec<_> = paths.iter().chain(&more).map(|path| read(json!({"path": path}))).collect();
    script.extend([
        read(json!({"path": "lines.txt", "offset": 40_000, "limit": 3})),
        read(json!({"path": "lines.txt", "offset": 40_000, "limit": 3})),
        read(json!({"path": "lines.txt", "offset": 49_999})),
        read(json!({"path": "lines.txt", "limit": 2})),
        read(json!({"path": "lines.txt", "offset": 60_000})),
    ]);

    let (_, session) = same_as_bare_pi(prepare, script);

    assert_eq!(session.subagent_tools(), ["Read"; 13]);
}

#[test]
fn a_read_that_cannot_be_shown_says_why() {
    let harness = harness();
    harness.write("one-line.txt", "x".repeat(300_000));
    harness.write("paper.pdf", "%PDF-1.4\n%%EOF\n");
    harness.write("latin1.txt", b"caf\xe9\n");
    let reads = ["latin1.txt", "one-line.txt", "paper.pdf", "missing.txt", "."]
        .map(|path| read(json!({"path": path})));
    harness.pi(reads.into_iter().chain([say("done")]));

    harness.delegate("read");

    let causes =
        ["not valid UTF-8", "exceeds the 50KB limit. Use bash", "pdftotext", "does not exist", "directory"];
    let results = harness.last_pi_request().tool_results();
    assert_eq!(results.len(), causes.len());
    results.iter().zip(causes).for_each(|(result, cause)| assert_has(result, cause));
}

#[test]
fn an_image_reaches_pis_model_as_an_image() {
    let harness = harness();
    harness.write("dot.png", PIXEL);
    harness.pi([read(json!({"path": "dot.png"})), say("done")]);

    harness.delegate("look");

    assert_eq!(harness.last_pi_request().tool_results(), ["Read image file dot.png [image/png]"]);
    assert_has(&harness.last_pi_request().body.to_string(), "data:image/png;base64,iVBORw0KGgo");
}

#[test]
fn several_edits_in_one_call_are_one_native_edit_and_all_or_nothing() {
    let prepare = |harness: &Harness| harness.write("a.txt", "one\ntwo\nthree\nfour\n");
    let script =
        vec![edit("a.txt", &[("four", "4"), ("one", "1")]), edit("a.txt", &[("two", "2"), ("absent", "?")])];

    let (harness, session) = same_as_bare_pi(prepare, script);

    assert_eq!(harness.read("a.txt"), "1\ntwo\nthree\n4\n");
    assert_eq!(session.subagent_tools(), ["Edit"; 2]);
}

#[test]
fn edits_and_writes_leave_the_bytes_that_pi_alone_leaves() {
    let prepare = |harness: &Harness| {
        harness.write("crlf.txt", "a\r\nb\r\nc\r\n");
        harness.write("mixed.txt", "a\r\nb\nc\r\nd\n");
        harness.write("bom.txt", "\u{feff}a\r\nb\r\n");
        harness.write("bom-replaced.txt", "\u{feff}old\n");
        harness.write("plain.txt", "same\nsame\nx = 1\nsay “hi”\nlast");
        harness.write("~/notes.txt", "at home\n");
    };
    let script = vec![
        edit("crlf.txt", &[("a\nb", "A\nextra\nB")]),
        edit("mixed.txt", &[("b", "B")]),
        edit("bom.txt", &[("a", "A")]),
        write("bom.txt", "\u{feff}rewritten\r\n"),
        write("bom-replaced.txt", "new\n"),
        edit("plain.txt", &[("x = 1", "x = '$& $1'  ")]),
        edit("plain.txt", &[("say \"hi\"", "say \"bye\"")]),
        edit("plain.txt", &[("\nlast", "")]),
        edit("plain.txt", &[("same", "twice")]),
        read(json!({"path": "~/notes.txt"})),
        edit("~/notes.txt", &[("home", "work")]),
        write("deep/new dir/spaces.txt", "trailing  \n\ttab\t\n"),
        write("nothing.txt", ""),
        write("new-crlf.txt", "a\r\nb \r\n"),
        write("crlf.txt", "now\nplain\n"),
    ];

    same_as_bare_pi(prepare, script);
}

#[test]
fn commands_give_pis_output_and_exit_codes() {
    let script = vec![
        bash("echo out; echo err >&2"),
        bash("true"),
        bash("echo broken; exit 3"),
        bash("grep absent /dev/null"),
        bash("seq 1 5000"),
        bash("mkdir sub && cd sub && echo made > here.txt"),
        bash("pwd"),
        bash("echo $PI_PROVIDER/$PI_MODEL"),
        call("bash", json!({"command": "echo started; sleep 20; touch late.txt", "timeout": 2})),
    ];

    let (harness, _) = same_as_bare_pi(|_| {}, script);

    assert_eq!(harness.processes_named("sleep 20").len(), 0);
}

#[test]
fn the_end_of_a_long_output_comes_by_a_call_that_needs_no_approval() {
    for mode in ["default", "auto"] {
        let harness = harness();
        harness.permission_mode(mode);
        harness.allow(&["Bash(seq *)"]);
        harness.pi([bash("seq 1 100000"), say("done")]);
        harness.claude([agent("pi:pi", "work")]);

        let session = harness.headless("go", &[]);

        assert_has(
            &harness.last_pi_request().tool_results()[0],
            "99999\n100000\n\n[Showing the end. Full output: /",
        );
        assert_eq!(session.subagent_tools()[..2], ["Bash"; 2]);
        assert_eq!(harness.requests(Request::is_for_verdict).len(), 0);
    }
}

#[test]
fn searches_find_what_pis_own_find() {
    let many: Vec<_> = (0..40).map(|number| format!("e{number}")).collect();
    let many = format!("*.{{{}}}", many.join(","));
    let grep = |more: Value| {
        let mut input = json!({"pattern": "needle"});
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        ("grep", input)
    };
    let globs =
        ["!*.test.ts", "", "src/*.ts", "./src/**/*.ts", &many].map(|glob| grep(json!({"glob": glob})));
    let finds =
        ["*.py", "**/*.{ts,py}", "src/*", "*.TS", "deep"].map(|glob| ("find", json!({"pattern": glob})));
    let others = [
        grep(json!({"pattern": "NEEDLE$", "ignoreCase": true, "context": 1, "path": "src"})),
        grep(json!({"pattern": "it's \"$(x)\";", "literal": true})),
        grep(json!({"pattern": "e{1,3}dle", "path": "src/a.ts", "limit": 1})),
        grep(json!({"path": "missing"})),
        ("ls", json!({"path": "src"})),
    ];
    let play = |run: &dyn Fn(&Harness)| {
        let harness = harness();
        for name in [
            "src/a.ts",
            "src/a.test.ts",
            "src/deep/b.ts",
            "src/main.py",
            ".hidden.py",
            "x.e39",
            ".venv/lib.py",
        ] {
            harness.write(name, "before\na needle\nafter\nneedle, it's \"$(x)\";\n");
        }
        harness.write("long.ts", format!("needle{}", "x".repeat(900)));
        harness.write(".gitignore", ".venv\n");
        harness.pi([calls(globs.iter().chain(&finds).chain(&others).cloned()), say("done")]);
        run(&harness);
        let sorted = |result: &String| {
            let mut lines: Vec<_> = result.lines().map(String::from).collect();
            lines.sort();
            lines
        };
        shown(&harness).iter().map(sorted).collect::<Vec<_>>()
    };

    let alone = play(&|harness| {
        harness
            .run(harness.command("pi").args(["--mode", "json", "--tools", "grep,find,ls"]), "work")
            .success();
    });

    assert!(alone[5].contains(&"src/main.py".into()), "pi's own search did not run: {alone:?}");
    for (place, found) in [
        ("commands", play(&|harness| drop(harness.delegate("pi-tools: read-only\nwork")))),
        ("Grep and Glob", play(&|harness| drop(harness.delegate_to("pi:scout", "work", &[])))),
        ("the terminal", play(&|harness| drop(harness.bridge(&["run", "work"]).success()))),
    ] {
        assert_eq!(found.len(), alone.len());
        for (index, (ours, pis)) in found.iter().zip(&alone).enumerate() {
            assert_eq!(ours, pis, "search {index} by {place}");
        }
    }
}

#[test]
fn an_extensions_tool_takes_its_turn_among_the_calls() {
    let harness = harness();
    harness.allow(&["Bash", "mcp__pi__pi_tool"]);
    harness.pi_extension("deploy", crate::DEPLOY_TOOL);
    let list = || ("bash", json!({"command": "sleep 0.3; ls"}));
    harness.pi([calls([list(), ("deploy", json!({"to": "staging"})), list()]), say("done")]);

    harness.delegate("work");

    assert_eq!(
        harness.last_pi_request().tool_results(),
        ["(no output)", "deployed to staging", "deployed-staging"]
    );
}

#[test]
fn calls_that_pi_makes_together_go_out_together() {
    let prepare =
        |harness: &Harness| ["a", "b", "c"].iter().for_each(|name| harness.write(name, "one\ntwo\n"));
    let change =
        |old: &str| ("edit", json!({"path": "c", "edits": [{"oldText": old, "newText": "changed"}]}));
    let together = calls([
        ("read", json!({"path": "a"})),
        ("read", json!({"path": "b"})),
        ("bash", json!({"command": "echo c"})),
    ]);

    let (_, session) = same_as_bare_pi(prepare, vec![together, calls([change("one"), change("two")])]);

    let blocks = session.subagent_blocks();
    assert_eq!(blocks.iter().filter(|(message, _)| *message == blocks[0].0).count(), 3);
}
