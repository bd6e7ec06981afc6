//! pi's tools through Claude Code, compared with pi alone: the same script must leave the same
//! bytes on disk and show pi's model the same results.

use crate::bed;
use ::bed::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\
    \0\0\0\rIDATx\xdac\xfc\xcf\xc0P\x0f\0\x04\x85\x01\x80\x84\xa9\x8c!\0\0\0\0IEND\xaeB`\x82";

fn files(dir: &Path, root: &Path) -> BTreeMap<PathBuf, String> {
    let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let visible = paths.filter(|path| !path.file_name().unwrap().to_string_lossy().starts_with('.'));
    visible
        .flat_map(|path| match std::fs::read(&path) {
            Ok(bytes) => [(path.strip_prefix(root).unwrap().into(), bytes.escape_ascii().to_string())].into(),
            Err(_) => files(&path, root),
        })
        .collect()
}

/// What pi's model was shown, without what must differ: the bed's place and temporary names.
/// Claude Code may trim a command's output, so blank lines at its end do not count.
fn shown(bed: &Bed) -> Vec<String> {
    let place = bed.home.parent().unwrap().to_str().unwrap();
    let comparable = |result: String| {
        let result = result.replace(place, "").replace("\n\n\n", "\n\n");
        result.split("Full output: ").next().unwrap().trim_end_matches('\n').to_owned()
    };
    bed.last_pi_request().tool_results().into_iter().map(comparable).collect()
}

/// Runs `script` on pi alone and through Claude Code. Returns the second bed and its session.
#[track_caller]
fn same_as_bare_pi(prepare: impl Fn(&Bed), script: Vec<Reply>) -> (Bed, Exit) {
    let [bare, bridged] = [(); 2].map(|()| {
        let bed = bed();
        bed.allow(&["Read", "Edit", "Write", "Bash"]);
        prepare(&bed);
        bed.pi(script.iter().cloned().chain([say("done")]));
        bed
    });
    bare.run(bare.command("pi").args(["--mode", "json"]), "work").success();
    bridged.claude([agent("pi:pi", "work")]);
    let session = bridged.headless("go", &[]);

    assert_signed(&bridged.report(), "done", MODEL);
    for (index, (through, alone)) in shown(&bridged).iter().zip(shown(&bare)).enumerate() {
        assert!(*through == alone, "result {index}:\n{through:.300?}\nbut pi alone shows:\n{alone:.300?}");
    }
    assert_eq!(shown(&bridged).len(), shown(&bare).len());
    assert_eq!(files(&bridged.project, &bridged.project), files(&bare.project, &bare.project));
    assert_eq!(files(&bridged.home, &bridged.home), files(&bare.home, &bare.home));
    assert_eq!(bridged.last_pi_request().body["tools"], bare.last_pi_request().body["tools"]);
    let system =
        |bed: &Bed| bed.last_pi_request().system().replace(bed.home.parent().unwrap().to_str().unwrap(), "");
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
    let prepare = |bed: &Bed| {
        bed.write("lines.txt", (1..=50_000).map(|n| format!("line {n}\n")).collect::<String>());
        bed.write("wide.txt", format!("{}\n", "wide ".repeat(200)).repeat(400));
        bed.write("long-lines.txt", format!("{}\nend\n", "y".repeat(9000)));
        bed.write("one-line.txt", "x".repeat(300_000));
        bed.write("windows.txt", "\u{feff}one\r\ntwo  \r\n\r\n\t3\tx");
        bed.write("latin1.txt", b"caf\xe9\n");
        bed.write("empty.txt", "");
        bed.write("sub dir/it's.txt", "odd name\n");
        bed.write("~/notes.txt", "at home\n");
    };
    let paths = [
        "lines.txt",
        "wide.txt",
        "long-lines.txt",
        "one-line.txt",
        "windows.txt",
        "windows.txt",
        "latin1.txt",
    ];
    let more = ["empty.txt", "./sub dir/../sub dir/it's.txt", "~/notes.txt", "missing.txt", "sub dir"];
    let mut script: Vec<_> = paths.iter().chain(&more).map(|path| read(json!({"path": path}))).collect();
    script.extend([
        read(json!({"path": "lines.txt", "offset": 40_000, "limit": 3})),
        read(json!({"path": "lines.txt", "offset": 40_000, "limit": 3})),
        read(json!({"path": "lines.txt", "offset": 49_999})),
        read(json!({"path": "lines.txt", "limit": 2})),
        read(json!({"path": "lines.txt", "offset": 60_000})),
    ]);

    let (_, session) = same_as_bare_pi(prepare, script);

    assert_eq!(session.subagent_tools(), ["Read"; 17]);
}

#[test]
fn an_image_reaches_pis_model_as_an_image() {
    let (bed, _) = same_as_bare_pi(|bed| bed.write("dot.png", PIXEL), vec![read(json!({"path": "dot.png"}))]);

    assert_has(&bed.last_pi_request().body.to_string(), "data:image/png;base64,iVBORw0KGgo");
}

#[test]
fn several_edits_in_one_call_are_one_native_edit_and_all_or_nothing() {
    let prepare = |bed: &Bed| bed.write("a.txt", "one\ntwo\nthree\nfour\n");
    let script =
        vec![edit("a.txt", &[("four", "4"), ("one", "1")]), edit("a.txt", &[("two", "2"), ("absent", "?")])];

    let (bed, session) = same_as_bare_pi(prepare, script);

    assert_eq!(bed.read("a.txt"), "1\ntwo\nthree\n4\n");
    assert_eq!(session.subagent_tools().iter().filter(|tool| *tool == "Edit").count(), 1);
}

#[test]
fn edits_and_writes_leave_the_bytes_that_pi_alone_leaves() {
    let prepare = |bed: &Bed| {
        bed.write("crlf.txt", "a\r\nb\r\nc\r\n");
        bed.write("mixed.txt", "a\r\nb\nc\r\nd\n");
        bed.write("bom.txt", "\u{feff}a\r\nb\r\n");
        bed.write("bom-replaced.txt", "\u{feff}old\n");
        bed.write("plain.txt", "same\nsame\nx = 1\nsay “hi”\nlast");
        bed.write("book.ipynb", "{\"cells\": []}\n");
        bed.write("~/notes.txt", "at home\n");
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
        edit("book.ipynb", &[("[]", "[1]")]),
        edit("~/notes.txt", &[("home", "work")]),
        edit("missing.txt", &[("a", "b")]),
        write("deep/new dir/spaces.txt", "trailing  \n\ttab\t\n"),
        write("nothing.txt", ""),
        read(json!({"path": "plain.txt"})),
        bash("echo more >> plain.txt"),
        write("plain.txt", "written over a file that changed since it was read\n"),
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
        bash("seq 1 100000"),
        bash("sleep 0.5; seq 1 100000; exit 2"),
        bash("mkdir sub && cd sub && echo made > here.txt"),
        bash("pwd"),
        bash("echo $PI_PROVIDER/$PI_MODEL"),
        call("bash", json!({"command": "echo started; sleep 20; touch late.txt", "timeout": 2})),
    ];

    let (bed, _) = same_as_bare_pi(|_| {}, script);

    assert_has(&bed.last_pi_request().tool_results()[5], "100000\n");
    assert_eq!(bed.processes_named("sleep 20").len(), 0);
}

#[test]
fn a_command_may_run_past_every_timeout_of_bash() {
    let prepare = |bed: &Bed| {
        bed.set_env("BASH_DEFAULT_TIMEOUT_MS", "1000");
        bed.set_env("BASH_MAX_TIMEOUT_MS", "2000");
    };
    let script = vec![
        bash("echo early; sleep 3.5; echo late; exit 4"),
        call("bash", json!({"command": "echo early; sleep 20; echo late", "timeout": 4})),
        bash("echo early; sleep 3; echo late"),
    ];

    same_as_bare_pi(prepare, script);
}

#[test]
fn calls_that_pi_makes_together_go_out_together() {
    let prepare = |bed: &Bed| ["a", "b", "c"].iter().for_each(|name| bed.write(name, "one\ntwo\n"));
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
