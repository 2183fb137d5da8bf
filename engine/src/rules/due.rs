//! The tests that the map itself says have to run, whatever the change is.

use impact_model::{Topic, cases_of};

use crate::cx::{Cx, Owing};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::Change if cx.owing > Owing::Nothing => {
            for (path, cases) in cx.facts.keys_under(Topic::Due, "") {
                match path {
                    "" => out.reach(cx.facts.set(cases), Signal::Static, Reason::IsDue),
                    _ if cx.is_deleted(path) => {}
                    _ => out.pick(path, None, Signal::Static, Reason::IsDue),
                }
            }
            if cx.owing == Owing::Outdated {
                out.reach(cases_of(&cx.facts.lookup(Topic::Outdated, "")), Signal::Static, Reason::IsDue);
            }
        }
        // Its symbols cannot be compared with today's.
        Suspect::File(_, Aspect::Code | Aspect::Template)
            if cx.facts.info().extractor() != impact_syntax::EXTRACTOR =>
        {
            out.everything(Reason::OtherExtractor);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use impact_model::Maker;

    use crate::fixture::{Project, selected};
    use crate::{Owing, Question};

    const CART: &str = "--- lib/cart.rb
        def total = 1
        --- recorded
        total -> Object#total
        old ->";

    #[test]
    fn an_outdated_test_is_owed_only_since_the_map() {
        let mut project = Project::new(CART);
        project.recording.add(impact_model::Topic::Outdated, "", &[0].into());
        let owed = |owing| project.ask(|map, question| selected(map, &Question { owing, ..question }));
        assert_eq!([owed(Owing::Due), owed(Owing::Outdated)], ["", "old"]);
    }

    #[test]
    fn a_map_of_another_extractor_selects_everything() {
        let mut project = Project::new(CART);
        project.recording.info.maker = Some(Maker { extractor: u32::MAX, gems: Vec::new() });
        assert_eq!(project.edit("lib/cart.rb", "1", "2").selected(), "everything");
    }
}
