//! Takes connections, and keeps idle ones from using up the process's descriptors.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// How long a connection may go without a whole header. Proxies usually keep theirs for 60 seconds, and must close first.
const IDLE: Duration = Duration::from_secs(75);
const MAX_CONNECTIONS: u64 = 10_000;

/// The connections that have no request in hand, the longest idle first, each with the way to close it.
#[derive(Default)]
struct Idle {
    last_ticket: u64,
    by_ticket: BTreeMap<u64, Arc<Notify>>,
}

struct Connection {
    idle: Arc<Mutex<Idle>>,
    ticket: AtomicU64,
    shed: Arc<Notify>,
    _place: OwnedSemaphorePermit,
}

impl Connection {
    fn rest(&self) {
        let mut idle = self.idle.lock();
        idle.last_ticket += 1;
        let ticket = idle.last_ticket;
        self.ticket.store(ticket, Relaxed);
        idle.by_ticket.insert(ticket, self.shed.clone());
    }

    fn stop_resting(&self) {
        self.idle.lock().by_ticket.remove(&self.ticket.load(Relaxed));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stop_resting();
    }
}

/// Serves each connection on a task of its own, which `shutdown` watches. It never returns.
pub async fn accept(mut listener: TcpListener, routes: Router, shutdown: &GracefulShutdown) {
    let places = Arc::new(Semaphore::new(most_connections()));
    let idle = Arc::<Mutex<Idle>>::default();
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        _ = stream.set_nodelay(true);
        let _place = make_room(&places, &idle).await;
        let connection =
            Arc::new(Connection { idle: idle.clone(), ticket: 0.into(), shed: Arc::default(), _place });
        connection.rest();
        let shed = connection.shed.clone();
        let routes = TowerToHyperService::new(routes.clone());
        let service = service_fn(move |request| {
            let connection = connection.clone();
            let response = routes.call(request);
            connection.stop_resting();
            async move { response.await.inspect(|_| connection.rest()) }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE);
        let served = shutdown.watch(http.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move {
            tokio::select! { _ = served => {}, () = shed.notified() => {} }
        });
    }
}

/// Takes a place, from the longest idle connection if none is free.
async fn make_room(places: &Arc<Semaphore>, idle: &Mutex<Idle>) -> OwnedSemaphorePermit {
    const RETRY: Duration = Duration::from_millis(50);
    loop {
        if places.available_permits() == 0
            && let Some((_, oldest)) = idle.lock().by_ticket.pop_first()
        {
            oldest.notify_one();
        }
        if let Ok(Ok(place)) = tokio::time::timeout(RETRY, places.clone().acquire_owned()).await {
            return place;
        }
    }
}

/// Half of the descriptors, as each connection may need another for an upload.
fn most_connections() -> usize {
    #[cfg(unix)]
    let descriptors = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let descriptors: Option<u64> = None;
    descriptors.map_or(MAX_CONNECTIONS, |it| (it / 2).clamp(1, MAX_CONNECTIONS)) as usize
}
