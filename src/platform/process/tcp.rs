//! Asks Linux for the byte counts of a process's TCP sockets, through sock_diag(7).

use std::collections::{HashMap, HashSet};
use std::fs;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::nlas::Nla;
use netlink_packet_sock_diag::inet::{
    ExtensionFlags, InetRequest, InetResponse, SocketId, StateFlags,
};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage};
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};

/// The kernel sends no more than this at a time.
const DATAGRAM_BYTES: usize = 32 * 1024;

/// A census walks the kernel's whole table of connections, so looks that come together share one.
const CENSUS_LIFE: Duration = Duration::from_millis(200);

/// The bytes that each connection on the machine has received, by its inode.
type Census = HashMap<u32, u64>;

pub fn bytes_received(pid: u32) -> Option<u64> {
    static LATEST: Mutex<Option<(Instant, Census)>> = Mutex::new(None);
    let inodes = socket_inodes(pid)?;
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    latest.take_if(|(taken_at, _)| taken_at.elapsed() > CENSUS_LIFE);
    let (_, counts) = match &*latest {
        Some(latest) => latest,
        None => {
            let mut counts = census(AF_INET, SocketId::new_v4())?;
            counts.extend(census(AF_INET6, SocketId::new_v6()).unwrap_or_default());
            latest.insert((Instant::now(), counts))
        }
    };
    Some(inodes.iter().filter_map(|inode| counts.get(inode)).sum())
}

fn socket_inodes(pid: u32) -> Option<HashSet<u32>> {
    let inode = |descriptor: fs::DirEntry| {
        let target = fs::read_link(descriptor.path()).ok()?;
        target
            .to_str()?
            .strip_prefix("socket:[")?
            .strip_suffix(']')?
            .parse()
            .ok()
    };
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?;
    Some(descriptors.flatten().filter_map(inode).collect())
}

fn census(family: u8, any_socket: SocketId) -> Option<Census> {
    let domain = AddressFamily::NETLINK;
    let protocol = Some(netlink::SOCK_DIAG);
    let kernel = socket_with(domain, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol).ok()?;
    send(&kernel, &request(family, any_socket), SendFlags::empty()).ok()?;
    let mut datagram = vec![0; DATAGRAM_BYTES];
    let mut counts = Census::new();
    loop {
        // Each part of a dump is made as the one before it is read, so there is no waiting.
        let (length, _) = recv(&kernel, &mut datagram[..], RecvFlags::DONTWAIT).ok()?;
        let mut unread = &datagram[..length];
        while !unread.is_empty() {
            let message = NetlinkMessage::<SockDiagMessage>::deserialize(unread).ok()?;
            unread = unread.get(message.header.length as usize..)?;
            match message.payload {
                NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(socket)) => {
                    counts.extend(received(&socket).map(|bytes| (socket.header.inode, bytes)));
                }
                NetlinkPayload::Done(done) if done.code == 0 => return Some(counts),
                _ => return None,
            }
        }
    }
}

fn request(family: u8, socket_id: SocketId) -> Vec<u8> {
    let mut message = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
        family,
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::INFO,
        states: StateFlags::ESTABLISHED,
        socket_id,
    }));
    message.header.flags = NLM_F_REQUEST | NLM_F_DUMP;
    message.finalize();
    let mut bytes = vec![0; message.buffer_len()];
    message.serialize(&mut bytes);
    bytes
}

fn received(socket: &InetResponse) -> Option<u64> {
    socket.nlas.iter().find_map(|attribute| match attribute {
        Nla::TcpInfo(info) => Some(info.bytes_received),
        _ => None,
    })
}
