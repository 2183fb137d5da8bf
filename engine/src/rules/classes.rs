//! A class matters to its users: who ran its code, got to a statement that names it, made an instance or queried its
//! table, and so for its subclasses and includers.

use impact_model::Topic;
use impact_model::conventions::RAILTIE;
use impact_model::names::Namespace;

use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Steps, Wider};
use crate::suspect::Suspect;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::Declarations(class) => {
            if cx.facts.lineage(class).contains(&RAILTIE) {
                out.everything(Reason::ConfiguresApp(class.clone()));
            } else if cx.is_foreign(class) {
                out.unsure(Reason::AltersForeignClass(class.clone()), Wider::Suite);
            }
            out.suspect(Suspect::Class(class.clone()));
        }
        Suspect::Class(class) => {
            out.word(class);
            let mut users = cx.facts.lookup(Topic::User, class);
            if cx.facts.class(class).is_none() {
                // No body opened it, as with `Struct.new`, so its instances were not watched.
                users |= cx.facts.lookup(Topic::Constant, class);
            }
            if cx.is_wary || !cx.outdated.is_empty() {
                // They may no longer pass by the statements that name it.
                let naming = cx.facts.lookup_any(Topic::Constant, cx.facts.family(class));
                users |= if cx.is_wary { naming } else { naming & &cx.outdated };
            }
            out.touch(users, Signal::Uses, Reason::Uses(class.clone()));
            // An instance that is made outside any test may be handed to any of them.
            out.reach(cx.facts.lookup(Topic::Kept, class), Signal::Uses, Reason::Makes(class.clone()));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_declaration_reaches_the_users_of_the_class_and_its_heirs() {
        let project = Project::new(
            "--- lib/cart.rb
            class Cart
              limit 3
            end
            class Basket < Cart
            end
            --- recorded
            cart -> instance Cart
            basket -> instance Basket
            other ->",
        );
        assert_eq!(project.edit("lib/cart.rb", "3", "4").selected(), "basket cart");
    }
}
