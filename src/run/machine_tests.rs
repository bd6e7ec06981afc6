use super::*;
use crate::run::event::Block;
use crate::run::flaw::tests::FLAWED;
use crate::run::usage::Usage;
use proptest::prelude::*;
use serde_json::json;

fn text(text: &str) -> Block {
    Block::Text(text.into())
}

fn reply_of(mut content: Vec<Block>, stop_reason: StopReason) -> Input {
    content.extend((stop_reason == StopReason::ToolUse).then(|| Block::Call("call".into())));
    let usage = Usage { input: 10, dollars: 1.0, ..Default::default() };
    Input::Pi(Event::Replied(Reply { blocks: content, model: "p/m".into(), usage, stop_reason, error: None }))
}

fn reply(said: &str, stop_reason: StopReason) -> Input {
    reply_of(vec![text(said)], stop_reason)
}

fn delta(text: &str) -> Input {
    Input::Pi(Event::Text(text.into()))
}

fn settled() -> Input {
    Input::Pi(Event::Settled)
}

fn outcome(mut run: Run, inputs: impl IntoIterator<Item = Input>) -> Outcome {
    let effects: Vec<_> = inputs.into_iter().flat_map(|input| run.apply(input)).collect();
    match effects.into_iter().last() {
        Some(Effect::Finish(outcome)) => outcome,
        last => panic!("the run did not finish: {last:?}"),
    }
}

#[test]
fn a_wrecked_message_end_is_recovered_from_its_copy() {
    let Input::Pi(Event::Replied(whole)) = reply("whole", StopReason::Stop) else { unreachable!() };
    let outcome = outcome(Run::default(), [Input::Pi(Event::ReplyRepeated(whole)), settled()]);
    assert_eq!((outcome.ending, outcome.text.as_str()), (Ending::Answered, "whole"));
}

#[test]
fn an_answer_past_the_limit_fails_and_keeps_its_start() {
    let outcome = outcome(Run::default(), [delta("start"), delta(&"x".repeat(MAX_ANSWER_BYTES)), settled()]);
    assert!(outcome.cause().unwrap().contains("limit of 16 MiB"));
    assert_eq!(outcome.text, "start");
}

#[test]
fn the_spending_cap_spares_an_answer_that_is_paid_for() {
    let outcome = outcome(Run::new(vec![], Some(0.5), None), [reply("done", StopReason::Stop), settled()]);
    assert_eq!(outcome.ending, Ending::Answered);
}

#[test]
fn the_spending_cap_stops_a_second_ask_and_a_fallback() {
    for stop_reason in [StopReason::Stop, StopReason::Error] {
        let run = Run::new(vec!["other".into()], Some(0.5), None);
        assert!(outcome(run, [reply("", stop_reason), settled()]).cause().unwrap().contains("max_dollars"));
    }
}

#[test]
fn a_report_beside_the_last_call_is_part_of_a_curt_answer() {
    let report = "A finding. ".repeat(50);
    let inputs = [reply(&report, StopReason::ToolUse), reply("Done.", StopReason::Stop), settled()];
    assert_eq!(outcome(Run::default(), inputs).text, format!("{report}\n\nDone."));
}

/// After how many replies the run gives up on a model that makes these calls, each with its result.
fn replies_until_abandoned(calls: impl Fn(usize) -> Vec<(String, String)>) -> Option<usize> {
    let mut run = Run::default();
    (1..200).find(|&number| {
        run.apply(reply("", StopReason::ToolUse));
        calls(number).into_iter().any(|(command, result)| {
            let args = json!({"command": command});
            run.apply(Input::Pi(Event::ToolStarted { call: "id".into(), tool: "bash".into(), args }));
            let end = Event::ToolEnded { call: "id".into(), content: json!(result) };
            run.apply(Input::Pi(end)).contains(&Effect::Abort)
        })
    })
}

#[test]
fn a_loop_or_a_cycle_is_ended_and_polling_is_not() {
    let call = |command: &str| (command.to_owned(), "same".to_owned());
    assert_eq!(replies_until_abandoned(|_| vec![call("ls")]), Some(20));
    assert_eq!(replies_until_abandoned(|_| vec![call("sleep 0; ls"); 30]), Some(20));
    assert_eq!(replies_until_abandoned(|n| vec![call(["ls", "pwd"][n % 2])]), Some(40));
    assert_eq!(replies_until_abandoned(|n| vec![call(["sleep 0.5", "ls"][n % 2])]), None);
    assert_eq!(replies_until_abandoned(|n| vec![("ls".into(), n.to_string())]), None);
    assert_eq!(replies_until_abandoned(|n| vec![call(&format!("touch {n}")), call("make")]), None);
}

const ANSWER: &str = "The answer.";

/// A reply that ends a turn, and whether it is an answer.
fn last_replies() -> impl Strategy<Value = (Vec<Block>, StopReason, bool)> {
    let commentary = Block::Commentary("Working.".into());
    let thinking = Block::Thinking("draft".into());
    let preambles = vec![
        vec![],
        vec![thinking],
        vec![text("<think>draft</think>")],
        vec![text("<think>draft")],
        vec![commentary],
    ];
    let flawed = prop::sample::select(FLAWED.map(|(said, _)| said).to_vec())
        .prop_map(|said| (vec![text(said)], false));
    let answers =
        prop::sample::select(vec![ANSWER, "<think>draft</think>The answer.", "draft\n</think>\nThe answer."]);
    let bodies = prop_oneof![
        3 => flawed,
        1 => Just((vec![], false)),
        1 => Just((vec![text("malformed")], false)),
        2 => answers.prop_map(|said| (vec![text(said)], true)),
    ];
    let stops = prop::sample::select(vec![StopReason::Stop, StopReason::Length]);
    (prop::sample::select(preambles), bodies, stops)
        .prop_map(|(preamble, (body, is_answer), stop)| ([preamble, body].concat(), stop, is_answer))
}

#[derive(Clone, Debug)]
enum Move {
    Steer,
    TurnEnd,
    Delta,
    Reply(StopReason),
    Settle,
    Silence,
    Refusal,
    Cancel,
    Exit,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use StopReason::*;
    let any_move = prop_oneof![
        6 => prop::sample::select(vec![Move::Steer, Move::TurnEnd, Move::Delta, Move::Settle]),
        6 => prop::sample::select(vec![Stop, Stop, ToolUse, Length, Error, Aborted]).prop_map(Move::Reply),
        1 => prop::sample::select(vec![Move::Silence, Move::Refusal, Move::Cancel, Move::Exit]),
    ];
    prop::collection::vec(any_move, 0..25)
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 3000, ..crate::testing::seeded() })]

    #[test]
    fn only_an_answer_is_signed_and_each_model_is_asked_again_once(
        replies in prop::collection::vec(last_replies(), 4),
        fallbacks in 0..2usize,
    ) {
        let check: Check = |said| if said == "malformed" { Err("no".into()) } else { Ok(()) };
        let mut run = Run::new(vec!["other".into(); fallbacks], None, Some(check));
        run.apply(Input::Chose(Choice { model: "p/m".into(), tools: vec!["read".into()], subscriptions: vec![] }));
        run.apply(reply("A remark.", StopReason::ToolUse));
        let allowed = &replies[..2 + 2 * fallbacks];
        let first_answer = allowed.iter().position(|(.., is_answer)| *is_answer);
        let last = first_answer.unwrap_or(allowed.len() - 1);
        let inputs = allowed[..=last].iter().flat_map(|(content, stop, _)| [reply_of(content.clone(), *stop), settled()]);

        let outcome = outcome(run, inputs);

        prop_assert_eq!(outcome.ending == Ending::Answered, first_answer.is_some());
        prop_assert_eq!(Usage::total(outcome.usage.values()).second_asks as usize, last.div_ceil(2));
        prop_assert!(!outcome.text.contains("draft"));
        if first_answer.is_some() {
            prop_assert_eq!(outcome.is_cut(), allowed[last].1 == StopReason::Length);
            prop_assert_eq!(outcome.text, ANSWER);
        } else {
            prop_assert!(outcome.text.contains("A remark."));
        }
    }

    #[test]
    fn any_order_ends_once_and_honestly(moves in moves(), fallbacks in 0..3usize) {
        let mut run = Run::new(vec!["other".into(); fallbacks], None, None);
        let (mut accepted, mut delivered, mut outcomes) = (vec![], String::new(), vec![]);
        let (mut replies, mut was_cancelled, mut last_stop) = (0, false, None);
        // Each exit ends a run or, once, lets a fallback begin.
        for (index, step) in moves.into_iter().chain([Move::Exit, Move::Exit]).enumerate() {
            let is_live = outcomes.is_empty();
            let input = match step {
                Move::Steer => {
                    let message = format!("<{index}>");
                    accepted.extend(run.steer(message.clone()).then_some(message));
                    continue;
                }
                Move::TurnEnd => {
                    let (messages, _) = run.take_messages();
                    prop_assert!(messages.is_empty() || (is_live && !was_cancelled));
                    delivered += &messages.concat();
                    continue;
                }
                Move::Delta => delta("text"),
                Move::Reply(stop) => {
                    if is_live {
                        replies += 1;
                        last_stop = Some(stop);
                    }
                    reply("text", stop)
                }
                Move::Settle => settled(),
                Move::Silence => Input::Silent(Duration::ZERO),
                Move::Refusal => Input::Refused("no".into()),
                Move::Cancel => {
                    was_cancelled |= is_live;
                    Input::Stop(Ending::Cancelled { cause: "stop".into() })
                }
                Move::Exit => Input::Exited(String::new()),
            };
            for effect in run.apply(input) {
                prop_assert!(outcomes.is_empty(), "an effect followed the end");
                match effect {
                    Effect::Finish(outcome) => outcomes.push(outcome),
                    Effect::Prompt { text, .. } => {
                        prop_assert!(!was_cancelled, "a stopped run prompted pi");
                        delivered += &text;
                    }
                    Effect::Show(_) | Effect::Abort => {}
                }
            }
        }
        prop_assert_eq!(outcomes.len(), 1);
        let outcome = &outcomes[0];
        prop_assert_eq!(Usage::total(outcome.usage.values()).input, replies * 10);
        prop_assert_eq!(matches!(outcome.ending, Ending::Cancelled { .. }), was_cancelled);
        prop_assert!(replies == 0 || outcome.text.contains("text"), "pi's text was lost");
        if outcome.ending == Ending::Answered {
            prop_assert!(!matches!(last_stop, None | Some(StopReason::Error | StopReason::Aborted)));
        }
        for message in accepted {
            let times = delivered.matches(&message).count() + outcome.notes.concat().matches(&message).count();
            prop_assert!(times == 1 || (was_cancelled && times == 0), "{message} was accounted for {times} times");
        }
    }
}
