//! Asks Linux for the byte counts of a process's TCP sockets, through sock_diag(7).

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, iter};

use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const INET_DIAG_INFO: u16 = 2;
const ESTABLISHED: u32 = 1 << 1;

/// `struct nlmsghdr`
const HEADER_BYTES: usize = 16;
/// `struct inet_diag_req_v2`, after its header.
const REQUEST_BYTES: usize = HEADER_BYTES + 56;
/// `idiag_inode`, the last field of `struct inet_diag_msg`. Attributes follow it.
const INODE_OFFSET: usize = HEADER_BYTES + 68;
/// `tcpi_bytes_received` in `struct tcp_info`, after the attribute's length and type.
const RECEIVED_OFFSET: usize = 4 + 128;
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
            let mut counts = census(AddressFamily::INET)?;
            counts.extend(census(AddressFamily::INET6).unwrap_or_default());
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

fn census(family: AddressFamily) -> Option<Census> {
    let (domain, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
    let kernel = socket_with(domain, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol).ok()?;
    send(&kernel, &request(family), SendFlags::empty()).ok()?;
    let mut datagram = vec![0; DATAGRAM_BYTES];
    let mut counts = Census::new();
    loop {
        // Each part of a dump is made as the one before it is read, so there is no waiting.
        let (length, _) = recv(&kernel, &mut datagram[..], RecvFlags::DONTWAIT).ok()?;
        for message in records(&datagram[..length], |at| Some(u32_at(at, 0)? as usize)) {
            match u16_at(message, 4)? {
                SOCK_DIAG_BY_FAMILY => {
                    counts.extend(u32_at(message, INODE_OFFSET).zip(received(message)));
                }
                // It ends with 0, or with an error number.
                _ => return (u32_at(message, HEADER_BYTES)? == 0).then_some(counts),
            }
        }
    }
}

fn request(family: AddressFamily) -> Vec<u8> {
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
    let wanted = 1 << (INET_DIAG_INFO - 1);
    let mut request = Vec::with_capacity(REQUEST_BYTES);
    request.extend((REQUEST_BYTES as u32).to_ne_bytes());
    request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request.extend(flags.to_ne_bytes());
    request.resize(HEADER_BYTES, 0);
    request.extend([family.as_raw() as u8, libc::IPPROTO_TCP as u8, wanted, 0]);
    request.extend(ESTABLISHED.to_ne_bytes());
    request.resize(REQUEST_BYTES, 0);
    request
}

fn received(message: &[u8]) -> Option<u64> {
    let attributes = message.get(INODE_OFFSET + 4..)?;
    let info = records(attributes, |at| u16_at(at, 0).map(usize::from))
        .find(|attribute| u16_at(attribute, 2) == Some(INET_DIAG_INFO))?;
    bytes_at(info, RECEIVED_OFFSET).map(u64::from_ne_bytes)
}

/// Messages and attributes alike begin with their length and are padded to four bytes.
fn records(mut rest: &[u8], length: fn(&[u8]) -> Option<usize>) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let record = rest
            .get(..length(rest)?)
            .filter(|record| !record.is_empty())?;
        rest = rest
            .get(record.len().next_multiple_of(4)..)
            .unwrap_or_default();
        Some(record)
    })
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    bytes_at(bytes, offset).map(u16::from_ne_bytes)
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes_at(bytes, offset).map(u32::from_ne_bytes)
}

fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
