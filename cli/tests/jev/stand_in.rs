//! A stand-in for TypeSafe's service on loopback. It holds every request to the documented schema.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

pub const KEY: &str = "made-up-key-for-tests";

#[derive(Clone)]
pub struct Received {
    pub at: Instant,
    line: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

pub enum Reply {
    Status(u16, &'static str, String),
    Hang,
    /// The headers and the start of a body, and then nothing.
    Stall,
    HangUp,
}

impl Reply {
    pub fn ok(body: impl ToString) -> Self {
        Self::Status(200, "", body.to_string())
    }

    pub fn error(status: u16, detail: Value) -> Self {
        Self::Status(status, "", json!({"detail": detail}).to_string())
    }
}

pub struct StandIn {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl StandIn {
    /// `reply` gets the number of earlier requests, and the body of this one.
    pub fn start(reply: impl Fn(usize, &Value) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stand_in = Self { url: format!("http://{}", listener.local_addr().unwrap()), received: Arc::default() };
        let received = Arc::clone(&stand_in.received);
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for (count, mut stream) in listener.incoming().flatten().enumerate() {
                let request = read(&stream);
                received.lock().unwrap().push(request.clone());
                check(&request);
                match reply(count, &request.body) {
                    Reply::Status(status, headers, body) => {
                        let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}");
                        // The client stops reading a reply that is too long.
                        let _ = write!(stream, "{head}Content-Length: {}\r\n\r\n{body}", body.len());
                    }
                    Reply::Hang => hanging.push(stream),
                    Reply::Stall => {
                        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{{").unwrap();
                        hanging.push(stream);
                    }
                    Reply::HangUp => {}
                }
            }
        });
        stand_in
    }

    /// Panics if any of them breaks the schema.
    pub fn requests(&self) -> Vec<Received> {
        let received = self.received.lock().unwrap().clone();
        received.iter().for_each(check);
        received
    }
}

fn read(stream: &TcpStream) -> Received {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let line = lines.next().unwrap();
    let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    Received { at: Instant::now(), line, headers, body: serde_json::from_slice(&body).unwrap() }
}

fn check(request: &Received) {
    assert_eq!(request.line, "POST /v1/systemone HTTP/1.1");
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(request.headers["content-type"], "application/json");
    let body = request.body.as_object().unwrap();
    assert_eq!(body.keys().collect::<Vec<_>>(), ["model", "questions", "state"]);
    let is_text = |value: &Value| value.is_string() || value.is_object() || value.is_array();
    assert!(body["model"].is_string() && is_text(&body["state"]));
    let questions = body["questions"].as_object().unwrap();
    assert!(!questions.is_empty());
    for question in questions.values() {
        assert!(question.as_object().unwrap().keys().all(|key| ["type", "instructions", "criteria"].contains(&&**key)));
        assert!(is_text(&question["instructions"]));
        if question["type"] != "noul" {
            assert_eq!(question["type"], "choice");
            let options = question["criteria"].as_object().unwrap();
            assert!((2..=255).contains(&options.len()) && options.values().all(|it| it.is_null() || is_text(it)));
        }
    }
}

/// A well-formed reply. Like the model, `yes` sees a question's text and not its key.
pub fn answers(request: &Value, yes: impl Fn(&str) -> f64, choice: &str) -> Value {
    let answer = |question: &Value| match question["type"].as_str() {
        Some("noul") => json!({"type": "noul", "noul": yes(question["instructions"].as_str().unwrap())}),
        _ => json!({"type": "choice", "choice": choice, "confidence": 0.8, "probabilities": {choice: 0.9}}),
    };
    let questions = request["questions"].as_object().unwrap();
    let answers: serde_json::Map<_, _> = questions.iter().map(|(key, it)| (key.clone(), answer(it))).collect();
    json!({"model": request["model"], "answers": answers, "usage": {"input_tokens": 400, "output_tokens": 60}})
}
