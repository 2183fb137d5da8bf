//! A rake task matters to the tests that run it, or name it.

use impact_model::Topic;

use super::roles::{self, Setup};
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::Suspect;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Some(code) = roles::effects_of(cx, suspect, &Setup::RakeTask) else { return };
    for inner in code.inwards() {
        let names = inner.outwards().filter_map(|it| it.symbol().literal()).map(str::to_owned);
        let task = names.reduce(|inner, outer| format!("{outer}:{inner}")).unwrap_or_default();
        out.touch(cx.facts.lookup(Topic::Name, &task) | inner.ran(), Signal::Names, Reason::NamesTask(task));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_task_reaches_who_names_it() {
        let project = Project::new(
            r#"--- lib/tasks/cart.rake
            namespace :cart do
              task(:sweep, [:days]) { 1 }
            end
            --- test/sweep_test.rb
            class SweepTest
              def test_sweep = run_task("cart:sweep")
            end
            --- recorded
            cart.rake: namespace :cart -> cart.rake: namespace :cart
            sweep ->
            other ->"#,
        );
        assert_eq!(project.edit("lib/tasks/cart.rake", ":days", ":weeks").selected(), "sweep");
    }
}
