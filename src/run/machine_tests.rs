use super::*;
use crate::pi::events::{Block, Cost};
use proptest::prelude::*;

fn reply(text: &str, stop_reason: StopReason) -> Input {
    let mut content = vec![Block::Text { text: text.into() }];
    content.extend((stop_reason == StopReason::ToolUse).then(|| Block::ToolCall { id: "call".into() }));
    let usage = events::Usage { input: 10, cost: Cost { total: 1.0 }, ..Default::default() };
    let reply =
        Reply { content, provider: "p".into(), model: "m".into(), usage, stop_reason, error_message: None };
    Input::Pi(Event::MessageEnd { message: Message::Assistant(reply) })
}

fn delta(text: &str) -> Input {
    Input::Pi(Event::MessageUpdate { delta: Delta::TextDelta { delta: text.into() } })
}

fn settled() -> Input {
    Input::Pi(Event::AgentSettled)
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
    let Input::Pi(Event::MessageEnd { message }) = reply("whole", StopReason::Stop) else { unreachable!() };
    let outcome = outcome(Run::default(), [Input::Pi(Event::TurnEnd { message }), settled()]);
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
