//! `serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use super::failure::Outcome;
use super::session::{Session, parse_seconds};
use crate::Retention;
use crate::model::Age;
use crate::server::Server;

/// Takes OpenLineage events over HTTP, answers questions, and shows the explorer.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("compacts").multiple(true))]
pub struct Flags {
    /// The address and port. Any but loopback needs --token. Port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:5000", value_name = "ADDR", value_parser = parse_address)]
    listen: SocketAddr,
    /// The bearer token that may read and write
    #[arg(long, env = "LINEAGEDB_TOKEN", hide_env_values = true, value_parser = parse_token)]
    token: Option<String>,
    /// A bearer token that may only read
    #[arg(long, env = "LINEAGEDB_READ_TOKEN", hide_env_values = true, value_name = "TOKEN", requires = "token", value_parser = parse_token)]
    read_token: Option<String>,
    /// The most that the `limit` of a question can be
    #[arg(long, default_value_t = 10_000, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    max_results: u32,
    /// How long a question may take
    #[arg(long, default_value = "10", value_name = "SECONDS", value_parser = parse_period)]
    deadline: Duration,
    /// How many requests with events may be in hand at once. Further ones get 503
    #[arg(long, default_value_t = 256, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=4096))]
    queue: u16,
    /// Compact on a timer, keeping this much run history, such as 30d. Namespaces keep their stored horizons
    #[arg(long, group = "compacts", value_name = "AGE")]
    keep: Option<Age>,
    /// How long to wait before each compaction. Without --keep, it follows the stored policy [default: 3600]
    #[arg(long, group = "compacts", value_name = "SECONDS", value_parser = parse_period)]
    compact_every: Option<Duration>,
    /// Write the runs that compaction removes into this folder. It is stored
    #[arg(long, value_name = "DIR", requires = "compacts")]
    archive: Option<PathBuf>,
    /// The least level that is logged. `debug` logs every request
    #[arg(long, env = "LINEAGEDB_LOG", default_value = "info", value_name = "LEVEL")]
    log: tracing::Level,
}

fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let mut found = text.to_socket_addrs().map_err(|cause| format!("{cause}; write it as 127.0.0.1:5000"))?;
    found.next().ok_or_else(|| "the name has no address".into())
}

fn parse_token(text: &str) -> Result<String, &'static str> {
    let is_fit = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
    is_fit.then(|| text.into()).ok_or("a token is ASCII with no spaces, and not empty")
}

fn parse_period(text: &str) -> Result<Duration, &'static str> {
    Some(parse_seconds(text)?)
        .filter(|it| (0.001..=1e8).contains(&it.as_secs_f64()))
        .ok_or("give from 0.001 to 100000000 seconds")
}

impl Flags {
    pub fn run(self, session: &Session) -> Outcome {
        let mut server =
            Server::new().max_results(self.max_results as usize).deadline(self.deadline).queue(self.queue);
        server = self.token.into_iter().fold(server, Server::token);
        server = self.read_token.into_iter().fold(server, Server::read_token);
        if self.keep.is_some() || self.compact_every.is_some() {
            let retention = self.keep.map_or_else(Retention::stored, |age| Retention::new().keep(age));
            let period = self.compact_every.unwrap_or(Duration::from_hours(1));
            server =
                server.compact_every(period, self.archive.into_iter().fold(retention, Retention::archive));
        }
        tracing_subscriber::fmt()
            .with_max_level(self.log)
            .with_target(false)
            .with_writer(std::io::stderr)
            .init();
        let listening = server.listen(self.listen)?;
        Ok(listening.serve(session.create_to_serve()?)?)
    }
}
