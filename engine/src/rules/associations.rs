//! A new association of a model is a few new methods, which the rule for those follows. Here is all else that it does:
//!
//! - With a callback or a validation, which any `belongs_to` may have, it matters to whoever has an instance.
//! - Active Record may take it for the inverse of the other model's, which matters to whoever uses both.
//! - Code that goes through all associations meets it, and may keep what it finds. A model of which that was seen, and
//!   one with a counter cache, is not narrowed.

use impact_model::conventions::{self, ACTIVE_ASSOCIATION_WORDS};
use impact_model::{Topic, reference};

use super::definers;
use super::roles::{self, Role};
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::Suspect;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Some(changed) = roles::edit_of(cx, suspect, Role::Statement) else { return };
    let (symbol, facts) = (changed.code.symbol(), cx.facts);
    let is_new_association = conventions::is_association(&symbol.name) && definers::methods(cx, changed).is_some();
    let Some((owner, name)) = changed.code.owner().zip(symbol.literal()).filter(|_| is_new_association) else { return };
    if symbol.words(reference::NAME).any(|word| ACTIVE_ASSOCIATION_WORDS.contains(&word)) {
        out.suspect(Suspect::Instances(owner.to_owned()));
    }
    let others = facts.classes().filter(|it| conventions::is_named_after(name, &it.name, it.table.as_deref()));
    let users = facts.lookup_any(Topic::User, others.map(|it| &it.name)) | facts.cases_of_first_format();
    out.touch(users & facts.lookup(Topic::User, owner), Signal::Uses, Reason::Uses(owner.to_owned()));
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    const SHOP: &str = "--- lib/cart.rb
        class Cart < ActiveRecord::Base
          # more
          def self.count = 0
          def self.full = joins(:items)
        end
        class Item < ActiveRecord::Base
        end
        --- recorded
        made -> gem | instance Cart
        both -> gem | instance Cart | instance Item
        counts -> gem | Cart.count
        joins -> gem | Cart.full";

    #[test]
    fn a_new_association_reaches_only_those_who_can_meet_it() {
        let added = |more: &str, line: &str| {
            Project::new(&format!("{SHOP}\n{more}")).edit("lib/cart.rb", "# more", line).selected()
        };
        assert_eq!(added("", "has_many :items"), "both joins");
        assert_eq!(added("", "has_many :items, dependent: :destroy"), "both joins made");
        assert_eq!(added("", "belongs_to :shop"), "both made");
        assert_eq!(added("", "belongs_to :shop, counter_cache: true"), "both counts joins made");
        assert_eq!(added("", "has_many :items, **OPTIONS"), "both counts joins made");
        assert_eq!(added("lists -> gem | associations Cart", "has_many :notes"), "both counts joins made");
        assert_eq!(added("old -> Cart.count", "has_many :items"), "both joins old");
    }
}
