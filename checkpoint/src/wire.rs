//! Messages on a Unix socket: a length, the bytes, and any open files beside them.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MOST_FILES: usize = 4;
const LARGEST_MESSAGE: usize = 64 << 20;

pub fn send(stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    send_with(stream, message, &[])
}

pub fn send_with(mut stream: &UnixStream, message: &impl Serialize, files: &[BorrowedFd<'_>]) -> io::Result<()> {
    let bytes = impact_map_format::encode(message);
    let bytes = [&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_FILES))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(files));
    }
    let sent = retry_on_intr(|| sendmsg(stream, &[IoSlice::new(&bytes)], &mut control, SendFlags::empty()))?;
    stream.write_all(&bytes[sent..])
}

pub fn receive<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    Ok(receive_with(stream)?.0)
}

pub fn receive_with<T: DeserializeOwned>(mut stream: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_FILES))];
    let (mut control, mut length) = (RecvAncillaryBuffer::new(&mut space), [0; 4]);
    let got = retry_on_intr(|| recvmsg(stream, &mut [IoSliceMut::new(&mut length)], &mut control, RecvFlags::empty()))?;
    let mut files = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            files.extend(received);
        }
    }
    files.iter().try_for_each(|file| fcntl_setfd(file, FdFlags::CLOEXEC))?;
    stream.read_exact(&mut length[got.bytes..])?;
    let length = Some(u32::from_le_bytes(length) as usize).filter(|length| *length <= LARGEST_MESSAGE);
    let mut bytes = vec![0; length.ok_or(io::ErrorKind::InvalidData)?];
    stream.read_exact(&mut bytes)?;
    Ok((impact_map_format::decode(&bytes).map_err(io::Error::other)?, files))
}

/// Returns once the other end has closed.
pub fn await_end(mut stream: &UnixStream) {
    let _ = io::copy(&mut stream, &mut io::sink());
}
