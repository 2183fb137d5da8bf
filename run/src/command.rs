//! The project's own command, and how little has to be added for it to load only the planned files.

use std::path::Path;

use impact_map_format::Framework;
use impact_selector::{Project, Result, text};

use crate::queue::Queue;
use crate::roster::Case;
use crate::suite::runner::quote;
use crate::suite::{SuiteCommand, runner};

/// What chooses the Ruby, the gems or the database. A pass under other values verifies nothing.
const SETTING_VARIABLES: [&str; 6] =
    ["ASDF_RUBY_VERSION", "BUNDLE_GEMFILE", "DATABASE_URL", "MISE_RUBY_VERSION", "RBENV_VERSION", "RUBY_VERSION"];
const OPTION_VARIABLES: [&str; 2] = ["SPEC_OPTS", "TESTOPTS"];
const LOAD_FILES: &str = "ImpactRunner.load_files";
/// In the order in which they run. RSpec's is the command that a resident keeps warm, and only a run's first is forked.
pub const FRAMEWORKS: [Framework; 4] =
    [Framework::Rspec, Framework::Minitest, Framework::TestUnit, Framework::Cucumber];

/// How a command finds its test files.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// `rails test`, with no path.
    Rails,
    /// `rspec`, with no path.
    Rspec,
    /// `cucumber`, with no path.
    Cucumber,
    /// `rake test`, with no variable.
    Rake,
    /// The usual script that requires every Minitest file.
    Script,
    /// It names its own files, or may; no others are added.
    Other,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub suite: SuiteCommand,
    shape: Shape,
}

pub struct Commands {
    main: Command,
    /// The usual commands of the project's further frameworks.
    others: Vec<Command>,
    pub queue: Option<Queue>,
    /// The user named none, so each framework gets its usual one.
    is_usual: bool,
    is_given: bool,
    is_bundled: bool,
    has_rails: bool,
    has_rspec_stub: bool,
    has_cucumber_stub: bool,
}

fn is_shell_line(words: &[String]) -> bool {
    matches!(words, [shell, option, _] if option == "-c" && ["sh", "bash"].contains(&text::file_name(shell)))
}

fn shape_of(words: &[String]) -> Shape {
    let line = is_shell_line(words).then(|| &words[2]);
    if line.is_some_and(|line| line.trim().contains(|it| ";&|<>()`#\n".contains(it))) {
        return Shape::Other;
    }
    let Some(words) = line.map_or_else(|| Some(words.to_vec()), |line| shlex::split(line)) else { return Shape::Other };
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let takes_value = |option: &str| ["-f", "--format", "--order", "-s", "--seed", "-t", "--tag"].contains(&option);
    let is_option = |at: &usize| {
        words[*at].starts_with('-')
            || words[*at].parse::<u64>().is_ok()
            || (takes_value(words[at - 1]) && words[..*at].iter().any(|it| it.ends_with("rspec")))
    };
    let end = words.len() - (1..words.len()).rev().take_while(is_option).count();
    match Vec::from_iter(words[..end].iter().map(|word| text::file_name(word)))[..] {
        [.., "rails", "test" | "t"] => Shape::Rails,
        [.., "rake", "test"] if !words.iter().any(|word| word.starts_with("TEST=")) => Shape::Rake,
        [.., "rspec"] => Shape::Rspec,
        [.., "cucumber"] => Shape::Cucumber,
        _ => Shape::Other,
    }
}

/// Minitest takes any name with two slashes for a pattern, and Rails rewrites the spaces in one.
fn exact_pattern(name: &str) -> String {
    let escaped = |letter: char| match letter {
        _ if letter.is_ascii_whitespace() => "\\s".to_owned(),
        _ if "\\/.^$|?*+()[]{}".contains(letter) => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    format!("/\\A{}\\z/", name.chars().map(escaped).collect::<String>())
}

impl Commands {
    pub fn find(project: &Project, given: &[String]) -> Result<Self> {
        let suites = runner::commands(project, given)?;
        let is_usual = given.is_empty() && project.config.command.is_none();
        let has = |name: &str| project.root.join(name).exists();
        let queue = Queue::of(&suites[0].words);
        let mut all = Vec::from_iter(suites.into_iter().map(|suite| {
            let is_script = is_usual && suite.words.iter().any(|word| word == "-e");
            let shape = queue.map_or_else(|| shape_of(&suite.words), |_| Shape::Other);
            Command { shape: if is_script { Shape::Script } else { shape }, suite }
        }));
        Ok(Self {
            main: all.remove(0),
            others: all,
            queue,
            is_usual,
            is_given: !given.is_empty(),
            is_bundled: has("Gemfile.lock") || has("gems.locked"),
            has_rails: has("bin/rails"),
            has_rspec_stub: has("bin/rspec"),
            has_cucumber_stub: has("bin/cucumber"),
        })
    }

    pub fn runs_rspec(&self) -> bool {
        self.main.shape == Shape::Rspec || self.queue.is_some_and(|queue| queue.is_of_rspec)
    }

    /// As [`Self::for_frameworks`], for the first boots of a run, which alone may take their tests from a queue.
    /// A whole suite is also the frameworks of which no test is recorded.
    pub fn for_what_is_due(&self, needed: &[Framework], is_everything: bool) -> Vec<Command> {
        if self.queue.is_some() {
            return vec![self.main.clone()];
        }
        let is_due = |framework: &Framework| {
            needed.contains(framework) || (is_everything && self.is_usual && self.found_for(*framework).is_some())
        };
        self.for_frameworks(&Vec::from_iter(FRAMEWORKS.into_iter().filter(is_due)))
    }

    /// The commands that between them run these frameworks.
    pub fn for_frameworks(&self, needed: &[Framework]) -> Vec<Command> {
        if self.queue.is_none() && (!self.is_usual || needed.is_empty()) {
            return vec![self.main.clone()];
        }
        let usual = |framework: &Framework| {
            if let Some(found) = self.found_for(*framework).filter(|_| self.queue.is_none()) {
                return found.clone();
            }
            let (shape, last): (_, &[&str]) = match framework {
                Framework::Rspec => (Shape::Rspec, &[]),
                Framework::Cucumber => (Shape::Cucumber, &[]),
                Framework::Minitest if self.has_rails => (Shape::Rails, &[]),
                Framework::Minitest | Framework::TestUnit => (Shape::Script, &["-e", LOAD_FILES]),
            };
            let words = self.runner(*framework).iter().chain(last).map(|word| (*word).to_owned()).collect();
            Command { suite: SuiteCommand { words, ..self.main.suite.clone() }, shape }
        };
        let mut commands: Vec<_> = needed.iter().map(usual).collect();
        // Minitest and test-unit share one.
        commands.dedup_by_key(|command| command.shape);
        commands
    }

    fn found_for(&self, framework: Framework) -> Option<&Command> {
        std::iter::once(&self.main).chain(&self.others).find(|command| match command.shape {
            Shape::Rspec => framework == Framework::Rspec,
            Shape::Cucumber => framework == Framework::Cucumber,
            _ => framework.has_classes(),
        })
    }

    fn runner(&self, framework: Framework) -> Vec<&'static str> {
        let launcher: &[&str] = if self.is_bundled { &["bundle", "exec"] } else { &[] };
        match framework {
            Framework::Rspec if self.has_rspec_stub => vec!["bin/rspec"],
            Framework::Rspec => [launcher, &["rspec"]].concat(),
            Framework::Cucumber if self.has_cucumber_stub => vec!["bin/cucumber"],
            Framework::Cucumber => [launcher, &["cucumber"]].concat(),
            Framework::Minitest if self.has_rails => vec!["bin/rails", "test"],
            Framework::Minitest | Framework::TestUnit => [launcher, &["ruby", "-Ilib", "-Itest"]].concat(),
        }
    }

    /// A line for a shell in the project's folder, which runs one case.
    pub fn rerun(&self, case: &Case, framework: Framework, has_namesake: bool) -> String {
        let path = if case.path.starts_with('-') { format!("./{}", case.path) } else { case.path.clone() };
        let method = case.name.strip_prefix(&case.locator).and_then(|it| it.strip_prefix('#'));
        let arguments = match (framework, method) {
            (Framework::Rspec, _) => quote(&format!("{path}[{}]", case.locator)),
            (Framework::Cucumber, _) => quote(&format!("{path}:{}", case.line)),
            (Framework::Minitest, Some(method)) if !has_namesake && !method.contains(['/', '\n']) => {
                format!("{} -n {}", quote(&path), quote(method))
            }
            (Framework::Minitest, Some(_)) => format!("{} -n {}", quote(&path), quote(&exact_pattern(&case.name))),
            (Framework::TestUnit, Some(method)) => {
                let class =
                    if has_namesake { format!(" -t {}", quote(&exact_pattern(&case.locator))) } else { String::new() };
                format!("{} -n {}{class}", quote(&path), quote(method))
            }
            (_, None) => quote(&path),
        };
        let of_specs = framework == Framework::Minitest && !self.has_rails && path.starts_with("spec/");
        format!("{}{} {arguments}", self.runner(framework).join(" "), if of_specs { " -Ispec" } else { "" })
    }

    /// A hash of what runs the tests.
    pub fn setting(&self) -> u64 {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let ruby = std::env::split_paths(&path).find_map(|folder| folder.join("ruby").canonicalize().ok());
        let variables = SETTING_VARIABLES.map(|name| std::env::var(name).ok());
        // Bundler sets this for `bin/rails test:impact`, to the file that it would find anyway.
        let variables =
            variables.map(|value| value.filter(|it| Path::new(it) != self.main.suite.folder.join("Gemfile")));
        let options = OPTION_VARIABLES.map(|name| std::env::var(name).unwrap_or_default()).concat();
        xxhash_rust::xxh3::xxh3_64(format!("{:?}{options}", (&self.main.suite.words, ruby, variables)).as_bytes())
    }

    /// The folders of tests among its arguments, each with a slash at its end.
    pub fn named_folders(&self, project: &Project) -> Vec<String> {
        let words = self.main.suite.words.iter().flat_map(|word| word.split(' '));
        let folders = words.map(|word| self.main.suite.folder.join(word)).filter(|path| path.is_dir());
        let inside = folders.filter_map(|path| project.relative(&path).ok()).map(|path| path + "/");
        // `-I test` names one too, so only a folder below it narrows the suite.
        inside.filter(|path| impact_selector::conventions::in_tests(path) && path.matches('/').count() > 1).collect()
    }

    /// Whether this one run is told to leave out a tag, as in `--tag ~slow`.
    pub fn excludes_a_tag(&self) -> bool {
        let given = if self.is_given { self.main.suite.words.join(" ") } else { String::new() };
        let options = OPTION_VARIABLES.map(|name| std::env::var(name).unwrap_or_default()).join(" ") + " " + &given;
        let signs = ["--tag ~", "--tag=~", "-t ~", "-t~", "--tags ~", "--tags not ", "-t not "];
        signs.iter().any(|it| options.replace(['\'', '"'], "").contains(it))
    }
}

impl Command {
    /// Whether nothing in it can fail but the runner.
    pub fn is_plain_runner(&self) -> bool {
        matches!(self.shape, Shape::Rails | Shape::Rspec | Shape::Cucumber | Shape::Script)
    }

    pub fn adds_files(&self) -> bool {
        self.shape != Shape::Other
    }

    /// `loader` is a Ruby file that loads the planned files, however many they are.
    pub fn narrowed(&self, loader: &Path, is_everything: bool) -> SuiteCommand {
        let (mut suite, loader) = (self.suite.clone(), loader.to_string_lossy().into_owned());
        let last = suite.words.len() - 1;
        match self.shape {
            Shape::Rails if is_shell_line(&suite.words) => {
                suite.words[last] = format!("{} {}", suite.words[last].trim_end(), quote(&loader))
            }
            Shape::Rails => suite.words.push(loader),
            Shape::Script if !is_everything => suite.words[last] = LOAD_FILES.into(),
            _ => {}
        }
        suite
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_names_no_files_is_given_any() {
        let shapes = [
            ("bin/rails test", Shape::Rails),
            ("bundle exec rails test --seed 3 -v", Shape::Rails),
            ("bin/rails test -f test/models", Shape::Other),
            ("bin/rails test:all", Shape::Other),
            ("env CI=1 bin/rspec --format progress", Shape::Rspec),
            ("rspec spec/models", Shape::Other),
            ("parallel_rspec", Shape::Other),
            ("bundle exec cucumber --strict", Shape::Cucumber),
            ("cucumber features/cart.feature", Shape::Other),
            ("rake test", Shape::Rake),
            ("-", Shape::Other),
        ];
        for (line, shape) in shapes {
            assert_eq!(shape_of(&Vec::from_iter(line.split(' ').map(str::to_owned))), shape, "{line}");
            assert_eq!(shape_of(&["sh", "-c", line].map(str::to_owned)), shape, "{line}");
        }
        assert_eq!(shape_of(&["sh", "-c", "'my bin/rspec' --tag 'a b'"].map(str::to_owned)), Shape::Rspec);
        assert_eq!(shape_of(&["sh", "-c", "rspec && bin/rails test"].map(str::to_owned)), Shape::Other);
    }
}
