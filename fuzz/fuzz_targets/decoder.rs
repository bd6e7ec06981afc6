//! Any bytes decode alike however they are split, and the state machine takes whatever comes out.
#![no_main]

use bytes::BytesMut;
use pi_bridge::pi::decoder::{Decoded, Decoder};
use pi_bridge::pi::translate::for_run;
use pi_bridge::run::machine::{Input, Run};

const LIMIT: usize = 1024;

fn decode(bytes: &[u8], piece: usize) -> Vec<Decoded> {
    let (mut decoder, mut buffer, mut items) = (Decoder::with_limit(LIMIT), BytesMut::new(), vec![]);
    for piece in bytes.chunks(piece) {
        buffer.extend_from_slice(piece);
        items.extend(std::iter::from_fn(|| decoder.next(&mut buffer)));
        assert!(buffer.len() <= LIMIT);
    }
    items
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((piece, bytes)) = data.split_first() else { return };
    let whole = decode(bytes, usize::MAX);
    assert_eq!(decode(bytes, usize::from(*piece) + 1), whole);
    let mut run = Run::default();
    for item in whole {
        if let Decoded::Event(event) = item
            && let Some(event) = for_run(event)
        {
            run.apply(Input::Pi(event));
        }
    }
});
