//! A small HTTP/1.1 server on loopback, on which the doubles of hosted services are built.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::Value;

type Handler = dyn Fn(&Request) -> Response + Send + Sync;
type Streamer = dyn FnOnce(&mut Chunks<'_>) -> io::Result<()>;

#[derive(Clone, Debug)]
pub struct Request {
    pub at: Instant,
    pub method: String,
    pub path: String,
    /// What follows the `?`, still encoded.
    pub query: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let found = headers.find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if reader.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let target = parsed.path.unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers = parsed.headers.iter();
        let mut request = Self {
            at: Instant::now(),
            method: parsed.method.unwrap().to_owned(),
            path: path.to_owned(),
            query: query.to_owned(),
            headers: headers
                .map(|h| (h.name.into(), String::from_utf8_lossy(h.value).into()))
                .collect(),
            body: Vec::new(),
        };
        let length = request.header("content-length").unwrap_or("0");
        request.body = vec![0; length.parse().map_err(io::Error::other)?];
        reader.read_exact(&mut request.body)?;
        Ok(request)
    }
}

pub struct Response {
    status: u16,
    headers: String,
    body: Body,
}

enum Body {
    Whole(Vec<u8>),
    Streamed(Box<Streamer>),
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: String::new(),
            body: Body::Whole(body.into()),
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// A 200 whose body `write` sends piece by piece. Its error drops the connection.
    pub fn stream(write: impl FnOnce(&mut Chunks<'_>) -> io::Result<()> + 'static) -> Self {
        Self {
            body: Body::Streamed(Box::new(write)),
            ..Self::new(200, "")
        }
    }

    pub fn header(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    fn send(self, request: &Request, mut stream: &TcpStream) -> io::Result<()> {
        let status = http::StatusCode::from_u16(self.status).unwrap();
        let head = format!("HTTP/1.1 {status}\r\n{}", self.headers);
        match self.body {
            Body::Whole(body) => {
                let head = format!("{head}content-length: {}\r\n\r\n", body.len());
                let body = if request.method == "HEAD" {
                    &[]
                } else {
                    &body[..]
                };
                stream.write_all(&[head.as_bytes(), body].concat())
            }
            Body::Streamed(write) => {
                stream.write_all(format!("{head}transfer-encoding: chunked\r\n\r\n").as_bytes())?;
                write(&mut Chunks(stream))?;
                stream.write_all(b"0\r\n\r\n")
            }
        }
    }
}

/// The body of a [`Response::stream`].
pub struct Chunks<'a>(&'a TcpStream);

impl Chunks<'_> {
    pub fn send(&mut self, text: &str) -> io::Result<()> {
        let chunk = format!("{:x}\r\n{text}\r\n", text.len());
        self.0.write_all(chunk.as_bytes())
    }

    /// Stays silent until the client gives up.
    pub fn hang(&mut self) -> io::Result<()> {
        self.0.read_exact(&mut [0])?;
        Err(io::ErrorKind::ConnectionAborted.into())
    }
}

/// Serves each connection on a thread of its own, so a handler may sleep. Stops when dropped.
pub struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    alive: Option<Arc<()>>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let alive = Arc::new(());
        let (log, wanted) = (Arc::clone(&requests), Arc::downgrade(&alive));
        let handler: Arc<Handler> = Arc::new(move |request| {
            log.lock().unwrap().push(request.clone());
            handler(request)
        });
        let address = listener.local_addr().unwrap();
        thread::spawn(move || {
            let connections = listener.incoming().flatten();
            for stream in connections.take_while(|_| wanted.strong_count() > 0) {
                let handler = Arc::clone(&handler);
                thread::spawn(move || serve(&stream, &*handler));
            }
        });
        Self {
            address,
            requests,
            alive: Some(alive),
        }
    }

    /// With no trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.alive = None;
        // Wakes the accepting thread, which then sees that it is no longer wanted.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(stream: &TcpStream, handler: &Handler) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let request = Request::read(&mut reader)?;
        handler(&request).send(&request, stream)?;
    }
}
