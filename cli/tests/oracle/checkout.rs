//! A scratch repository that holds one version of a project at a time, and runs commands on it.

use std::cell::RefCell;
use std::fs;
use std::sync::LazyLock;

use serde_json::Value;

use crate::model::Project;
use crate::render::{self, Files};
use crate::runner::{self, Outcome};
use crate::support;

/// Starting RubyGems takes two thirds of a plain run, so Ruby is told where the runners are.
/// Recordings go the usual way.
static WITHOUT_RUBYGEMS: LazyLock<String> = LazyLock::new(|| {
    let script = "print Gem.loaded_specs.values.reject(&:default_gem?).flat_map(&:full_require_paths).join(':')";
    let folders = support::Project::without_git().run("ruby", &["-rminitest", "-rrspec", "-e", script]);
    format!("export RUBYOPT=--disable-gems RUBYLIB={}", support::quote(&folders.success().stdout))
});

/// The `impact` that is being judged.
pub struct Tool {
    pub binary: String,
    pub select_options: &'static [&'static str],
}

pub struct Checkout {
    folder: support::Project,
    files: Files,
    last_run: RefCell<String>,
}

impl Checkout {
    pub fn new() -> Self {
        Self { folder: support::Project::new(), files: Files::new(), last_run: RefCell::default() }
    }

    /// Touches only the files that differ, as an editor would.
    pub fn show(&mut self, project: &Project) {
        self.show_files(render::files(project));
    }

    pub fn show_files(&mut self, files: Files) {
        for path in self.files.keys().filter(|path| !files.contains_key(*path)).map(|path| self.folder.path(path)) {
            fs::remove_file(&path).expect("delete a file");
            // As with git, a folder goes with its last file.
            path.ancestors().skip(1).find(|folder| fs::remove_dir(folder).is_err());
        }
        for (path, text) in files.iter().filter(|(path, text)| self.files.get(*path) != Some(text)) {
            self.folder.write(path, text);
        }
        self.files = files;
    }

    pub fn run(&self, command: &str) -> Outcome {
        // An edit may make a loop endless. That counts as a suite that does not load.
        let run = self.folder.shell(&format!("ulimit -t 20; {}; {command}", *WITHOUT_RUBYGEMS));
        self.last_run.replace(run.to_string());
        Outcome::read(&run)
    }

    /// What the last run of tests printed, and the files that it ran on.
    pub fn describe(&self) -> String {
        let files: String = self.files.iter().map(|(path, text)| format!("--- file {path}\n{text}")).collect();
        format!("{}\n{files}", self.last_run.borrow())
    }

    pub fn run_suite(&mut self, project: &Project) -> Outcome {
        self.show(project);
        self.run(&runner::suite(project))
    }

    pub fn commit(&mut self, project: &Project) {
        self.show(project);
        self.folder.commit("Change");
    }

    /// Gives nothing if there are no tests, or they fail by themselves. That they fail only under `impact` is a fault.
    pub fn record(&self, tool: &Tool, options: &[&str], command: &str) -> Option<()> {
        let recording = self.folder.run(&tool.binary, &[&["record"], options, &["--", "sh", "-c", command]].concat());
        let passes = || self.run(command).is_green() && !runner::ran_nothing(&self.last_run.borrow());
        assert!(recording.status.success() || !passes(), "the tests pass, but {recording}");
        recording.status.success().then_some(())
    }

    /// Runs git, which is to leave these files.
    pub fn git(&mut self, arguments: &str, files: Files) {
        self.folder.shell(&format!("git {arguments}")).success();
        self.files = files;
    }

    pub fn diff(&self) -> String {
        self.folder.shell("git status --short; git diff HEAD").stdout
    }

    /// Runs a command of `impact` with no options, so on the project's usual runner.
    pub fn impact(&self, tool: &Tool, command: &str, project: &Project) -> support::Finished {
        let (binary, order) = (support::quote(&tool.binary), project.order);
        self.folder.shell(&format!("{}; MT_NO_PLUGINS=1 SEED={order} {binary} {command}", *WITHOUT_RUBYGEMS))
    }

    pub fn select(&self, tool: &Tool) -> Value {
        self.select_by(tool, "tmp/impact/map.bin")
    }

    pub fn select_by(&self, tool: &Tool, map: &str) -> Value {
        let arguments = [&["select", "--format", "json", "--no-jev", "--map", map], tool.select_options].concat();
        self.folder.run(&tool.binary, &arguments).success().json()
    }
}
