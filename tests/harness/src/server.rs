//! The scripted model server: Anthropic's Messages API for Claude Code, and any of four formats for pi.

use crate::request::{Format, Request};
use crate::script::{Part, Reply, Rule, error, say};
use crate::wire::{Encoder, encoder};
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::json;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

type Pieces = mpsc::Sender<std::io::Result<Vec<u8>>>;

#[derive(Default)]
pub(crate) struct Scripts {
    /// The first rule that has a reply gives it.
    pub rules: Vec<Rule>,
    pub requests: Vec<Request>,
}

pub(crate) struct Server {
    pub url: String,
    pub scripts: Arc<Mutex<Scripts>>,
    _runtime: tokio::runtime::Runtime,
}

impl Server {
    pub fn start() -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, scripts) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Scripts>>::default());
        let router =
            Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(scripts.clone());
        runtime.spawn(async {
            axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
        });
        Self { url, scripts, _runtime: runtime }
    }
}

async fn answer(
    State(scripts): State<Arc<Mutex<Scripts>>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let at = Instant::now();
    let Ok(body) = serde_json::from_slice(&body) else { return StatusCode::NOT_FOUND.into_response() };
    let authorization =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default().into();
    let request =
        Request { path: uri.path().into(), body: Arc::new(body), authorization, at, closed: Arc::default() };
    let reply = {
        let mut scripts = scripts.lock().unwrap();
        scripts.requests.push(request.clone());
        match request.model() {
            model if model.starts_with("pi/") => error(404, &format!("model: {model}")),
            _ => scripts
                .rules
                .iter_mut()
                .find_map(|rule| rule(&request))
                .unwrap_or_else(|| unscripted(&request)),
        }
    };
    let headers = AppendHeaders(reply.headers.clone());
    if let Some((status, message)) = &reply.error {
        let body = match request.format() {
            Format::Google => json!({ "error": { "code": status, "message": message } }),
            _ => json!({ "type": "error", "error": { "type": error_type(*status), "message": message } }),
        };
        return (StatusCode::from_u16(*status).unwrap(), headers, Json(body)).into_response();
    }
    if !request.is_pis() && request.body["stream"] != true {
        return Json(crate::classifier::answer(&request)).into_response();
    }
    let (pieces, mut stream) = mpsc::channel(64);
    tokio::spawn(async move {
        tokio::select! {
            _ = play(&reply, encoder(&request), &pieces) => {}
            () = pieces.closed() => {}
        }
        request.closed.get_or_init(Instant::now);
    });
    let body = Body::from_stream(futures_util::stream::poll_fn(move |context| stream.poll_recv(context)));
    ([(header::CONTENT_TYPE, "text/event-stream")], headers, body).into_response()
}

fn error_type(status: u16) -> &'static str {
    match status {
        529 => "overloaded_error",
        _ => "scripted_error",
    }
}

fn unscripted(request: &Request) -> Reply {
    if request.is_pis() {
        error(400, "the script has no reply left")
    } else {
        say("Claude has nothing to add.")
    }
}

async fn play(reply: &Reply, mut encoder: Box<dyn Encoder>, pieces: &Pieces) -> Option<()> {
    let send = async |bytes: Vec<u8>| pieces.send(Ok(bytes)).await.ok();
    send(encoder.start().into()).await?;
    for part in &reply.parts {
        match part {
            Part::Text(text) => send(encoder.text(text).into()).await?,
            Part::EndText(phase) => send(encoder.end_text(*phase).into()).await?,
            Part::Thinking(text) => send(encoder.thinking(text).into()).await?,
            Part::Call(name, input) => send(encoder.call(name, input).into()).await?,
            Part::Raw(bytes) => send(bytes.clone()).await?,
            Part::Pause(span) => tokio::time::sleep(*span).await,
            Part::Wait(gate) => gate.pass().await,
            Part::Open(gate) => gate.open(),
            Part::KeepAlives => loop {
                send(b": keep-alive\n\n".into()).await?;
                tokio::time::sleep(Duration::from_millis(50)).await;
            },
            Part::Disconnect => {
                tokio::time::sleep(Duration::from_millis(100)).await;
                return pieces.send(Err(std::io::ErrorKind::ConnectionReset.into())).await.ok();
            }
        }
    }
    send(encoder.end(reply).into()).await
}
