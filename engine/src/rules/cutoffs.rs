//! Where the recorder gave up tracing, as after too many `eval`s at one place, it did not see who ran the code.

use impact_model::Topic;

use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Steps, Wider};
use crate::suspect::Suspect;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let code = match suspect {
        Suspect::Edit(id) => cx.edit(*id).code,
        Suspect::Effects(place) => cx.code(*place),
        _ => return,
    };
    let (Some(recorded), prefix) = (code.counterpart(), format!("{}:", code.path())) else { return };
    for (site, evaluating) in cx.facts.keys_under(Topic::Cutoff, &prefix) {
        if site[prefix.len()..].parse().is_ok_and(|line| (recorded.first_line..=recorded.last_line).contains(&line)) {
            out.reach(cx.facts.set(evaluating), Signal::Runs, Reason::Runs(code.name()));
            let wider = code.owner().map_or(Wider::Suite, |owner| Wider::Suspect(Suspect::Class(owner.to_owned())));
            out.unsure(Reason::Cutoff(site.to_owned()), wider);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn code_that_the_recorder_gave_up_on_widens_to_its_class() {
        let project = Project::new(
            r#"--- lib/cart.rb
            class Cart
              def self.field(name) = class_eval("def #{name} = 1")
            end
            --- recorded
            first -> cutoff lib/cart.rb:2
            later -> instance Cart
            other ->"#,
        );
        assert_eq!(project.edit("lib/cart.rb", "= 1", "= 2").selected(), "first later");
    }
}
