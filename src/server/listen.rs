//! A server that runs by itself.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;

use super::connections::accept;
use super::routes::routes;
use super::service::{Service, asking_at_once};
use super::settings::Server;
use crate::{Error, Result, Store};

/// How long requests in hand get to finish at a shutdown.
const GRACE: Duration = Duration::from_secs(10);

/// A server that has its address, and waits for its store.
#[derive(Debug)]
#[must_use = "nothing is answered until it serves"]
pub struct Listening {
    settings: Server,
    listener: TcpListener,
}

impl Server {
    /// Takes an address. Port 0 picks a free one.
    ///
    /// # Errors
    ///
    /// If the address is in use, or is not loopback and there is no [`token`](Self::token).
    pub fn listen(self, address: SocketAddr) -> Result<Listening> {
        if !address.ip().is_loopback() && self.token.is_none() {
            return Err(Error::bad_request(format!("other machines can reach {address}, so give a `token`")));
        }
        let listener =
            TcpListener::bind(address).map_err(|cause| Error::io(format!("serve on {address}"), cause))?;
        Ok(Listening { settings: self, listener })
    }
}

impl Listening {
    /// Serves `store` on threads of its own, until the process gets SIGINT or SIGTERM. It logs through
    /// `tracing`.
    ///
    /// # Errors
    ///
    /// If the system refuses the threads or the socket.
    pub fn serve(self, store: Store) -> Result<()> {
        let fail = |cause| Error::io("serve", cause);
        let threads = usize::from(self.settings.queue) + 2 * asking_at_once() + 4;
        let runtime =
            tokio::runtime::Builder::new_multi_thread().max_blocking_threads(threads).enable_all().build();
        let runtime = runtime.map_err(fail)?;
        store.ready_to_serve()?;
        let service = Service::new(self.settings, store);
        let served = runtime.block_on(serve(self.listener, service));
        runtime.shutdown_timeout(GRACE);
        served.map_err(fail)
    }
}

async fn serve(listener: TcpListener, service: Arc<Service>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let signal = stop_signal()?;
    let shutdown = GracefulShutdown::new();
    tracing::info!("listening on http://{}", listener.local_addr()?);
    tokio::spawn(service.clone().tend_on_a_timer());
    tokio::spawn(service.clone().compact_on_a_timer());
    tokio::select! { () = accept(listener, routes(service.clone()), &shutdown) => {}, () = signal => {} }
    tracing::info!("stopping");
    service.stopping.cancel();
    _ = tokio::time::timeout(GRACE, shutdown.shutdown()).await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
