//! Commands that run only this machine's share of the suite, and leave the rest to other workers.

use impact_selector::text::file_name;
use impact_selector::{Error, Result};

use crate::listener::Ending;
use crate::options::Options;
use crate::roster::{Roster, Standing};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Queue {
    pub is_of_rspec: bool,
    /// Each worker loads all the files that any of them may run.
    loads_all: bool,
}

impl Queue {
    /// Knows ci-queue, Knapsack and Knapsack Pro by their programs and Rake tasks, also within a line for a shell.
    pub fn of(command: &[String]) -> Option<Self> {
        let words = Vec::from_iter(command.iter().flat_map(|word| word.split_whitespace()));
        let at = |at: usize| {
            let (runner, task) = match file_name(words[at].split('[').next()?) {
                "minitest-queue" => return Some(Self { is_of_rspec: false, loads_all: true }),
                "rspec-queue" => return Some(Self { is_of_rspec: true, loads_all: true }),
                word => word.split_once(':').or_else(|| Some((word, *words.get(at + 1)?)))?,
            };
            let is_knapsack = ["knapsack", "knapsack_pro"].contains(&runner.trim_start_matches(['"', '\'']));
            let runs = |framework: &str| task.trim_start_matches("queue:").starts_with(framework);
            let is_known = is_knapsack && ["rspec", "minitest", "test_unit"].into_iter().any(runs);
            is_known.then(|| Self { is_of_rspec: runs("rspec"), loads_all: false })
        };
        (0..words.len()).find_map(at)
    }

    /// These would take what this worker did not get for done.
    pub fn refuse_unfit(options: &Options) -> Result<()> {
        let unfit = [
            (options.refresh.is_some(), "--refresh", "divide a refresh with `--split I/N`"),
            (options.shadow, "--shadow", "give the plain runner after `--`"),
            (options.fail_fast, "--fail-fast", "use the queue's own limit on failures"),
        ];
        let Some((_, option, hint)) = unfit.into_iter().find(|(is_given, ..)| *is_given) else { return Ok(()) };
        Err(Error::usage(format!("`{option}` does not work with a command that shares its tests with others"), hint))
    }

    /// Takes off the roster what this worker was not given, and counts those cases. None if it did not come to its end.
    pub fn leave_to_others(self, roster: &mut Roster, ending: &Ending) -> Option<usize> {
        // One that starts late may find the queue empty.
        let is_idle = !roster.has_begun() && ending.status.success();
        if !is_idle && !ending.is_complete {
            return None;
        }
        let mut left = 0;
        for file in roster.files.values_mut().filter(|file| file.was_loaded || is_idle || !self.loads_all) {
            file.is_open = false;
            for at in &file.cases {
                let case = &mut roster.cases[*at];
                if case.is_waiting() {
                    (case.standing, left) = (Standing::Spare, left + 1);
                }
            }
        }
        Some(left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_is_known_by_its_program_or_its_task() {
        let of = |line: &str| Queue::of(&[line.to_owned()]).map(|queue| (queue.is_of_rspec, queue.loads_all));
        assert_eq!(of("bundle exec minitest-queue run test/rspec_test.rb"), Some((false, true)));
        assert_eq!(of("bin/rspec-queue --worker 1"), Some((true, true)));
        assert_eq!(of("rake \"knapsack_pro:queue:rspec[--format d]\""), Some((true, false)));
        assert_eq!(of("knapsack_pro queue:minitest"), Some((false, false)));
        assert_eq!(of("rspec spec/knapsack spec/tax_spec.rb"), None);
        assert_eq!(of("rspec spec/knapsack_spec.rb:3"), None);
    }
}
