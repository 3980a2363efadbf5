//! `serve`, over a socket. `tests/outside` has it among real clients.
#![cfg(feature = "server")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::Value;

use crate::sandbox::Sandbox;

pub struct Server {
    process: Child,
    address: String,
}

impl Server {
    pub fn start(sandbox: &Sandbox, flags: &str) -> Self {
        let line = format!("serve --listen 127.0.0.1:0 {flags}");
        let mut process = sandbox.command(line.trim_end()).env_remove("LINEAGEDB_TOKEN").spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = log.find_map(|line| Some(line.split_once("listening on http://")?.1.to_owned()));
        // A full pipe would stop the server.
        std::thread::spawn(move || log.for_each(drop));
        Self { process, address: address.expect("the server did not start") }
    }

    pub fn get(&self, path: &str) -> (i32, Value) {
        self.request("GET", path, "")
    }

    pub fn post(&self, path: &str, body: &str) -> (i32, Value) {
        self.request("POST", path, body)
    }

    fn request(&self, method: &str, path: &str, body: &str) -> (i32, Value) {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "{method} {path} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}
