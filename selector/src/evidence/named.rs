//! What is found by its name: factories, rake tasks, and the tests that convention or the settings give to a path.

use impact_map_format::{Argument, FileEntry, Topic, symbols_of};

use super::{Reach, Trail, View, Walk};
use crate::config::Globs;
use crate::symbols::reference;
use crate::weights::Signal;
use crate::{Result, conventions};

impl<'a> Walk<'a> {
    /// Says whether the statement is part of a factory definition.
    pub fn factory(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<bool> {
        let around = || std::iter::once(index).chain(view.outline.ancestors(index)).map(|at| view.symbol(at));
        if !around().any(|it| {
            it.name == "Fabricator" || it.receiver.as_deref().is_some_and(|name| name.ends_with("FactoryBot"))
        }) {
            return Ok(false);
        }
        let factory = around().find(|it| matches!(it.name.as_str(), "factory" | "Fabricator"));
        let name = factory.and_then(|it| it.arguments.first()).and_then(Argument::literal);
        let is_observed = factory.is_none_or(|it| it.name == "factory") && self.has_signal("factories");
        match name {
            Some(name) if is_observed => {
                self.touched.insert(name.to_owned());
                self.reach_key(
                    (Topic::Factory, name),
                    Signal::Reads,
                    Reach::Full,
                    format!("builds the factory :{name}"),
                    trail,
                )?;
            }
            // A global trait or sequence, or a factory with a computed name.
            None if is_observed => {
                let mut users = self.under(Topic::Factory, "")?;
                for name in around().filter_map(|it| it.arguments.first()?.literal()) {
                    users |= self.map.lookup(Topic::Name, name)?;
                }
                self.reach(&users, Signal::Uses, Reach::Weak, "builds a factory".into(), trail);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `Menu.map do |menu|` is no loop where `Menu` defines `map` itself: the block alters what that yields.
    /// Says whether this is such a block, and reaches the readers of the constants that may hold it.
    pub fn own_map(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<bool> {
        let symbol = view.symbol(index);
        let Some(receiver) = symbol.receiver.as_deref().filter(|_| symbol.name == "map") else { return Ok(false) };
        let Some(owner) = view.resolve(index, receiver)? else { return Ok(false) };
        let definitions = self.symbols_in(&self.map.lookup(Topic::Definition, "map")?)?;
        let Some((definer, at)) = definitions.iter().find(|(definer, at)| definer.owner(*at) == Some(&owner)) else {
            return Ok(false);
        };
        let mut readers = self.under(Topic::Constant, &format!("{owner}::"))?;
        for written in definer.symbol(*at).words(reference::CONSTANT) {
            if let Some(full) = definer.resolve(*at, written)? {
                readers |= self.map.lookup(Topic::Constant, &full)? | self.map.lookup(Topic::User, &full)?;
            }
        }
        self.reach(&readers, Signal::Uses, Reach::Weak, format!("reads what {owner}.map may yield"), trail);
        Ok(true)
    }

    /// Says whether the statement is part of a rake task.
    pub fn rake_task(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<bool> {
        let is_rake = conventions::is_rake(view.path) || view.path.ends_with("Rakefile");
        let symbol = view.symbol(index);
        if !is_rake || !matches!(symbol.name.as_str(), "task" | "multitask" | "file" | "namespace" | "desc") {
            return Ok(false);
        }
        for inner in view.outline.subtree(index) {
            let names = std::iter::once(inner)
                .chain(view.outline.ancestors(inner))
                .filter_map(|at| view.symbol(at).arguments.first()?.literal());
            let task = names.map(str::to_owned).reduce(|inner, outer| format!("{outer}:{inner}")).unwrap_or_default();
            let naming = self.map.lookup(Topic::Name, &task)? | view.ran(inner)?;
            self.reach(&naming, Signal::Names, Reach::Weak, format!("names or runs the task {task}"), trail);
        }
        Ok(true)
    }

    /// Whether a probe found its library. One that did not is named in the output.
    pub fn has_signal(&mut self, signal: &'static str) -> bool {
        let is_there = self.map.info().signals.iter().any(|name| name == signal);
        if !is_there {
            self.findings.unavailable.insert(signal);
        }
        is_there
    }

    fn conventional_tests(&self, path: &str) -> Result<Vec<&'a FileEntry>> {
        let mut tests = Vec::new();
        for subject in conventions::subjects(path).iter().filter(|_| !conventions::is_test(path)) {
            let mut candidates = Vec::new();
            for id in symbols_of(&self.map.lookup(Topic::Subject, subject)?) {
                let entry = self.map.file(self.map.locate(id)?.0)?;
                candidates.extend(
                    conventions::nearness(path, &entry.path, &self.project.config.roots)
                        .map(|nearness| (nearness, entry)),
                );
            }
            let nearest = candidates.iter().map(|(nearness, _)| *nearness).max();
            tests.extend(
                candidates.into_iter().filter(|(nearness, _)| Some(*nearness) == nearest).map(|(_, entry)| entry),
            );
        }
        Ok(tests)
    }

    /// Selects the tests that are named after a file.
    pub fn by_convention(&mut self, path: &str, trail: Trail) -> Result<()> {
        for test in self.conventional_tests(path)? {
            self.pick(&test.path, None, Signal::Convention, format!("is named after {path}"), trail)?;
        }
        Ok(())
    }

    /// They rank higher; and one that was never recorded is selected on its name alone.
    pub fn note_conventional_tests(&mut self, path: &str) -> Result<()> {
        let is_code = conventions::is_ruby(path) || conventions::is_template(path);
        let has_changed = self.findings.symbols.last().is_some_and(|symbol| symbol.path == path);
        for test in self.conventional_tests(path)?.into_iter().filter(|_| is_code) {
            self.findings.conventional.insert(test.path.clone());
            if test.cases.is_empty() && has_changed {
                let trail = self.begin(format!("{path} changed"));
                self.pick(
                    &test.path,
                    None,
                    Signal::Convention,
                    format!("is named after {path}, and was not recorded"),
                    trail,
                )?;
            }
        }
        Ok(())
    }

    /// Selects whole test files by their paths.
    pub fn pick_files(&mut self, wanted: impl Fn(&str) -> bool, reason: &str, trail: Trail) -> Result<()> {
        for file in self.map.files() {
            let (_, entry) = file?;
            if entry.is_test && wanted(&entry.path) {
                self.pick(&entry.path, None, Signal::Convention, reason.to_owned(), trail)?;
            }
        }
        Ok(())
    }

    pub fn by_rules(&mut self, path: &str) -> Result<()> {
        for rule in self.project.config.rules.iter().filter(|rule| rule.paths.matches(path)) {
            let trail = self.begin(format!("{path} changed"));
            self.pick_files(
                |test| rule.tests.matches(test),
                &format!("a rule in impact.toml ties it to {path}"),
                trail,
            )?;
        }
        Ok(())
    }

    pub fn always_run(&mut self) -> Result<()> {
        let always: &Globs = &self.project.config.always_run;
        if always.is_empty() || self.findings.files.is_empty() {
            return Ok(());
        }
        let trail = self.begin("something changed".into());
        self.pick_files(|test| always.matches(test), "impact.toml lists it under always_run", trail)
    }

    /// The contract tests of a pack whose public interface changed.
    pub fn at_boundary(&mut self, path: &str, trail: Trail) -> Result<()> {
        let Some(root) = conventions::interface_root(path) else { return Ok(()) };
        let config = &self.project.config;
        self.pick_files(
            |test| test.starts_with(root) && config.is_contract_test(test),
            &format!("tests the interface that {path} is part of"),
            trail,
        )
    }
}
