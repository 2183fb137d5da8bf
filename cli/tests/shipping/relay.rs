//! A network that fails: it passes connections on to a real server, and harms the map in them.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// What a packed map, and a git pack, start with.
const MARKS: [&[u8]; 2] = [b"IMPACTP1", b"PACK\0\0\0"];
/// How far after the mark the harm is done.
const HARMED_AT: usize = 400;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Harm {
    #[default]
    None,
    Cut,
    /// Only the next transfer.
    CutOnce,
    Flip,
    Stall,
}

#[derive(Default)]
struct State {
    harm: Harm,
    harmed: usize,
    connections: usize,
}

#[derive(Clone)]
pub struct Relay {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Relay {
    pub fn to(server: u16) -> Self {
        Self::start(server, |_| {})
    }

    /// An HTTP proxy that tunnels to this one server.
    pub fn proxy_to(server: u16) -> Self {
        Self::start(server, move |mut client| {
            let mut request = Vec::new();
            while !request.ends_with(b"\r\n\r\n") {
                let mut byte = [0];
                client.read_exact(&mut byte).expect("read a proxy request");
                request.extend(byte);
            }
            assert!(request.starts_with(format!("CONNECT 127.0.0.1:{server} ").as_bytes()));
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").expect("answer a proxy request");
        })
    }

    fn start(server: u16, greet: impl Fn(&TcpStream) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let relay =
            Self { port: listener.local_addr().expect("a listener has an address").port(), state: Arc::default() };
        let own = relay.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                own.state.lock().unwrap().connections += 1;
                greet(&client);
                let server = TcpStream::connect(("127.0.0.1", server)).expect("reach the server");
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (from, to, own) = (from.try_clone().unwrap(), to.try_clone().unwrap(), own.clone());
                    thread::spawn(move || own.forward(&from, &to));
                }
            }
        });
        relay
    }

    /// Gives how many transfers were harmed since the last call.
    pub fn set(&self, harm: Harm) -> usize {
        let mut state = self.state.lock().unwrap();
        state.harm = harm;
        std::mem::take(&mut state.harmed)
    }

    pub fn connections(&self) -> usize {
        self.state.lock().unwrap().connections
    }

    fn take_harm(&self) -> Harm {
        let mut state = self.state.lock().unwrap();
        let harm = state.harm;
        state.harmed += usize::from(harm != Harm::None);
        if harm == Harm::CutOnce {
            state.harm = Harm::None;
        }
        harm
    }

    fn forward(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let (mut seen, mut buffer) = (Vec::new(), [0; 4096]);
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let sent = seen.len();
            seen.extend(&buffer[..count]);
            let mark = (0..seen.len()).find(|at| MARKS.iter().any(|mark| seen[*at..].starts_with(mark)));
            let target = mark.map(|at| at + HARMED_AT).filter(|at| (sent..seen.len()).contains(at));
            match target.map(|at| (at, self.take_harm())) {
                None | Some((_, Harm::None)) => {}
                Some((at, Harm::Flip)) => seen[at] ^= 0x10,
                Some((at, harm)) => {
                    let _ = to.write_all(&seen[sent..at]);
                    if harm != Harm::Stall {
                        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
                    }
                    return;
                }
            }
            if to.write_all(&seen[sent..]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    }
}
