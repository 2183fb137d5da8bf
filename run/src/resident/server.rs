//! The resident's one loop: who gets which checkpoint, and when a warm-up runs.

use std::collections::BTreeSet;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use impact_checkpoint::messages::{Call, Order, Progress, Recipe};
use impact_checkpoint::wire;
use impact_selector::{Error, Project, Result};

use super::chain::Chain;
use super::listener::{Visit, listen};
use super::place::Place;
use super::scanner::Scanner;
use super::status::{News, Status};
use super::warm_up::{Ending, WarmUps};

/// After a save the resident waits this long for the run that is likely to follow, before it boots.
const QUIET: Duration = Duration::from_millis(700);
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
const TRIES_FOR_THE_LOCK: usize = 20;

enum Event {
    Visit(Visit),
    Touched,
    WarmUpEnded(Ending),
    CheckpointEnded(u32),
    LeaseEnded(Recipe),
    HoldEnded { then_stop: bool },
}

struct Server {
    events: Sender<Event>,
    scanner: Arc<Mutex<Scanner>>,
    chain: Chain,
    warm_ups: WarmUps,
    recipe: Option<Recipe>,
    /// Those who wait for the warm-up's end.
    waiting: Vec<UnixStream>,
    leases: usize,
    holds: usize,
    /// Whether the chain was made for the Rubies that the present runs have started; None if they started none.
    fits: Option<bool>,
    forks: u64,
    news: Option<News>,
    told: BTreeSet<News>,
    /// Of the files, when the last warm-up began.
    version: Option<u64>,
    touched_at: Option<Instant>,
    used_at: Instant,
    is_stopping: bool,
}

/// Returns when told to stop, after `idle` with no request, or at once if the project has a resident.
pub fn serve(project: &Project, idle: Duration) -> Result<()> {
    let _ = rustix::process::setsid();
    let place = Place::of(&project.root);
    place.make()?;
    let take = |_| place.take().ok_or_else(|| std::thread::sleep(Duration::from_millis(5))).ok();
    let Some(_lock) = (0..TRIES_FOR_THE_LOCK).find_map(take) else { return Ok(()) };
    let (events, inbox) = mpsc::channel();
    let mut server = Server::new(project, events.clone())?;
    let listener = UnixListener::bind(&place.socket).map_err(Error::io("listen on", &place.socket))?;
    let scanner = Arc::clone(&server.scanner);
    std::thread::spawn(move || listen(&listener, &scanner, |visit| _ = events.send(Event::Visit(visit))));

    while !server.is_stopping && place.socket.exists() && project.root.exists() {
        if server.leases + server.holds + server.waiting.len() > 0 {
            server.used_at = Instant::now();
        }
        let Some(left) = idle.checked_sub(server.used_at.elapsed()) else { break };
        let until_quiet = server.touched_at.map_or(LONGEST_SLEEP, |at| QUIET.saturating_sub(at.elapsed()));
        match inbox.recv_timeout(left.min(until_quiet)) {
            Ok(event) => server.hear(event),
            Err(_) => server.look_around(),
        }
    }
    server.warm_ups.kill();
    server.chain.end();
    drop(server);
    place.leave();
    Ok(())
}

impl Server {
    fn new(project: &Project, events: Sender<Event>) -> Result<Self> {
        let (warm_ups, waker) = (WarmUps::new(project)?, events.clone());
        let scanner = Scanner::new(project, warm_ups.folder(), Arc::new(move || _ = waker.send(Event::Touched)))?;
        Ok(Self {
            events,
            scanner: Arc::new(Mutex::new(scanner)),
            chain: Chain::new(project.repo.top().to_owned()),
            warm_ups,
            recipe: None,
            waiting: Vec::new(),
            leases: 0,
            holds: 0,
            fits: None,
            forks: 0,
            news: None,
            told: BTreeSet::new(),
            version: None,
            touched_at: None,
            used_at: Instant::now(),
            is_stopping: false,
        })
    }

    fn hear(&mut self, event: Event) {
        match event {
            Event::Visit(visit) => self.answer(visit),
            Event::Touched => self.touched_at = Some(Instant::now()),
            Event::WarmUpEnded(ending) if !self.warm_ups.is_current(&ending) => {}
            Event::WarmUpEnded(Ending { unusable: Some(checkpoint), .. }) => {
                self.warm_ups.kill();
                self.chain.remove(checkpoint);
                self.warm_up();
            }
            Event::WarmUpEnded(_) => self.end_warm_up(Some(News::BootFailed(self.warm_ups.output()))),
            Event::CheckpointEnded(pid) => self.chain.remove(pid),
            Event::LeaseEnded(recipe) => {
                (self.leases, self.used_at) = (self.leases - 1, Instant::now());
                if self.leases == 0 && (self.fits.take() == Some(false) || self.recipe.is_none()) {
                    self.chain.clear();
                    self.recipe = Some(recipe);
                }
                self.warm_up();
            }
            Event::HoldEnded { then_stop } => (self.holds, self.is_stopping) = (self.holds - 1, then_stop),
        }
    }

    fn answer(&mut self, Visit { call, stream, files }: Visit) {
        if !matches!(call, Call::Paused(_) | Call::Halted { .. } | Call::Status) {
            self.used_at = Instant::now();
        }
        match call {
            Call::Paused(checkpoint) => {
                self.when_closed(&stream, Event::CheckpointEnded(checkpoint.pid));
                self.chain.add(*checkpoint, stream);
            }
            Call::Halted { identity, has_reached_tests, obstacle } if self.warm_ups.is_running() => {
                self.chain.keep_to(identity);
                self.chain.is_complete = has_reached_tests;
                self.end_warm_up(obstacle.map(News::Obstacle));
            }
            Call::Attach { identity, variables, failed } => {
                failed.inspect(|checkpoint| self.chain.remove(*checkpoint));
                self.fits = self.fits.max(Some(self.chain.fits(identity, &variables)));
                let chosen = self.chain.choose(identity, &variables);
                if let Some(pid) = chosen.filter(|pid| wire::send(&stream, &Progress::Chosen(*pid)).is_ok()) {
                    let files = Vec::from_iter(files.iter().map(AsFd::as_fd).take(3).chain([stream.as_fd()]));
                    self.chain.order(pid, &Order::Run(variables), &files);
                    self.forks += u64::from(failed.is_none());
                }
            }
            Call::Lease(recipe) => {
                // It would compete with the run, which shows for itself whether the suite boots.
                self.warm_ups.kill();
                self.news.take_if(|news| matches!(news, News::BootFailed(_)));
                self.leases += 1;
                self.tell(&stream);
                self.when_closed(&stream, Event::LeaseEnded(recipe));
            }
            Call::Prepare(recipe) => {
                if self.recipe.as_ref().is_none_or(|own| (&own.words, &own.folder) != (&recipe.words, &recipe.folder)) {
                    self.warm_ups.kill();
                    self.chain.clear();
                }
                self.recipe = Some(recipe);
                self.waiting.push(stream);
                self.warm_up();
            }
            Call::Distrust(checkpoint) => {
                self.chain.remove(checkpoint);
                (self.chain.is_complete, self.news) = (true, Some(News::ForkCrashed));
                let _ = wire::send(&stream, &());
            }
            Call::Hold { then_stop } => {
                self.holds += 1;
                let _ = wire::send(&stream, &());
                self.when_closed(&stream, Event::HoldEnded { then_stop });
            }
            Call::Status => _ = wire::send(&stream, &self.status()),
            Call::Stop => self.is_stopping = wire::send(&stream, &()).is_ok(),
            Call::Halted { .. } | Call::Differences(_) => {}
        }
    }

    fn when_closed(&self, stream: &UnixStream, event: Event) {
        let (stream, events) = (stream.try_clone(), self.events.clone());
        std::thread::spawn(move || (stream.inspect(wire::await_end), events.send(event)));
    }

    fn scanner(&self) -> MutexGuard<'_, Scanner> {
        self.scanner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also readies the answer to the next selection.
    fn version_of_files(&self) -> Option<u64> {
        let mut scanner = self.scanner();
        let head = scanner.repo().head().ok()?;
        Some(scanner.view(head.as_ref()).ok()?.version)
    }

    fn look_around(&mut self) {
        if self.warm_ups.is_overdue() {
            self.end_warm_up(Some(News::Obstacle("it takes over ten minutes".into())));
        }
        // A boot that fails is tried again after an edit, and not for writing to its log.
        if self.touched_at.take().is_some() && self.leases == 0 {
            let is_edited = self.version_of_files() != self.version;
            if !self.warm_ups.is_running() && (self.chain.drop_stale() || is_edited) {
                self.warm_up();
            }
        }
    }

    /// Makes the checkpoints that are missing, unless this is no time for it.
    fn warm_up(&mut self) {
        if self.leases > 0 || self.warm_ups.is_running() {
            return;
        }
        self.chain.drop_stale();
        self.version = self.version_of_files();
        let Some(recipe) = self.recipe.as_ref().filter(|_| !self.chain.is_complete) else {
            return self.end_warm_up(self.news.clone());
        };
        let events = self.events.clone();
        if let Err(error) = self.warm_ups.start(&self.chain, recipe, move |it| _ = events.send(Event::WarmUpEnded(it)))
        {
            self.end_warm_up(Some(News::BootFailed(error.cause)));
        }
    }

    fn end_warm_up(&mut self, news: Option<News>) {
        self.warm_ups.kill();
        self.news = news;
        std::mem::take(&mut self.waiting).iter().for_each(|stream| self.tell(stream));
    }

    fn warnings(&self) -> Vec<News> {
        self.news.iter().cloned().chain(self.scanner().is_out_of_watches().then_some(News::OutOfWatches)).collect()
    }

    /// Each warning is given once, but for that of a boot that fails.
    fn tell(&mut self, stream: &UnixStream) {
        let mut untold = self.warnings();
        untold.retain(|news| matches!(news, News::BootFailed(_)) || self.told.insert(news.clone()));
        let _ = wire::send(stream, &Vec::from_iter(untold.iter().map(News::to_string)));
    }

    fn status(&self) -> Status {
        Status {
            pid: std::process::id(),
            command: self.recipe.as_ref().map(|recipe| recipe.words.clone()).unwrap_or_default(),
            is_booting: self.warm_ups.is_running(),
            checkpoints: self.chain.describe(),
            forks: self.forks,
            warnings: self.warnings().iter().map(News::to_string).collect(),
        }
    }
}
