//! What ran outside a case is felt by a group's cases, by whoever asks a cache, or by the whole process.

use impact_map_format::MEMOIZED_METHOD;
use impact_model::{ScopeKind, Topic};

use crate::cx::Cx;
use crate::reason::Reason;
use crate::step::Steps;
use crate::suspect::{Force, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::Scope(id, force, signal) = *suspect else { return };
    let Some((scope, mut feeling)) = cx.facts.scope(id) else { return };
    match scope.kind {
        ScopeKind::Process if force == Force::Computed => out.everything(Reason::OutsideAnyTest),
        ScopeKind::Process => {}
        ScopeKind::Group => out.reach_with(force, feeling, signal, Reason::InGroup),
        ScopeKind::Fill => {
            // A gem's cache runs none of the project's code, so those who find it filled only name the method.
            feeling |= cx.facts.lookup_any(Topic::Name, scope.label.strip_prefix(MEMOIZED_METHOD));
            out.reach_with(force, feeling, signal, Reason::UsesCache(scope.label.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn what_ran_outside_a_case_reaches_all_who_feel_it() {
        let project = Project::new(
            "--- lib/cart.rb
            def seed = 1
            def price = 2
            def boot = 3
            --- recorded
            member ->
            asker ->
            group CartTest -> Object#seed | for member
            cache prices -> Object#price | for asker
            process -> Object#boot",
        );
        assert_eq!(project.edit("lib/cart.rb", "1", "9").selected(), "member");
        assert_eq!(project.edit("lib/cart.rb", "2", "9").selected(), "asker");
        assert_eq!(project.edit("lib/cart.rb", "3", "9").selected(), "everything");
    }
}
