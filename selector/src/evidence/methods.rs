//! Methods that are edited, added, removed or hidden.

use impact_map_format::{
    CaseId, Node, NodeSet, Outcome, ScopeKind, SymbolKind, Topic, Visibility, cases_of, others_of, symbols_of,
};

use super::ruby::Changed;
use super::{Reach, Trail, View, Walk};
use crate::Result;
use crate::conventions::{self, HOOKS};
use crate::selection::{Edit, Gap};
use crate::symbols::names::Namespace;
use crate::weights::Signal;

/// A name with more definitions than this says too little by itself.
const MOST_NAMESAKES: u64 = 3;
const MOST_UNTESTED_CALLERS: usize = 5;

impl Walk<'_> {
    pub fn changed_method(&mut self, changed: &Changed<'_, '_>, trail: Trail) -> Result<()> {
        let (view, index) = (changed.view, changed.index);
        let name = view.symbol(index).name.as_str();
        let owner = view.owner(index).unwrap_or("Object");
        self.touched.insert(
            if name == "initialize" { crate::symbols::reference::last_segment(owner) } else { name }.to_owned(),
        );
        self.ran_changed(changed, trail)?;

        if changed.edit == Edit::Added || view.counterpart(index).is_none() {
            self.new_method(changed, trail)?;
        } else if changed.head {
            // Who was refused, or only asked whether it exists, never entered it.
            let asking = self.naming_on(name, owner)?;
            self.reach(&asking, Signal::Names, Reach::Weak, format!("runs code that names {name}"), trail);
            self.captured_by_declarations(view, index, trail)?;
        }
        if !view.is_test() {
            self.static_evidence(name, owner, trail)?;
            self.at_endpoint(view, name, trail)?;
        }
        Ok(())
    }

    /// The nodes that ran code naming a method, where the receiver may have been an `owner`.
    fn naming_on(&self, method: &str, owner: &str) -> Result<NodeSet> {
        let naming = self.map.lookup(Topic::Name, method)?;
        // Anything may include a module, or be a String.
        let is_closed = self.map.class(owner)?.is_some_and(|class| !class.is_module && !class.foreign);
        Ok(if is_closed { naming & self.map.lookup(Topic::User, owner)? } else { naming })
    }

    /// `alias_method`, `private :name` and the like fail, or mean something else, without the method.
    fn captured_by_declarations(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let name = &view.symbol(index).name;
        let captures = |symbol: &impact_map_format::Symbol| {
            conventions::CAPTURES.contains(&symbol.name.as_str())
                && symbol.head.refs.iter().any(|(_, word)| word == name)
        };
        match view.owner(index).filter(|_| view.outline.symbols.iter().any(captures)) {
            Some(owner) => self.declarations(owner, trail),
            None => Ok(()),
        }
    }

    fn new_method(&mut self, changed: &Changed<'_, '_>, trail: Trail) -> Result<()> {
        let (view, index) = (changed.view, changed.index);
        let symbol = view.symbol(index);
        let (name, owner) = (symbol.name.as_str(), view.owner(index).unwrap_or("Object"));
        if !self.in_running_block(view, index, trail)?
            || (view.is_test() && view.symbol(view.parent(index)).kind == SymbolKind::Block)
        {
            return if view.is_test() {
                self.test_statement(view, index, Reach::Weak, trail)
            } else {
                self.naming(name, trail)
            };
        }
        if conventions::is_helper(view.path) {
            self.new_helper(name, trail)?;
        }
        let class = self.map.class(owner)?;
        if class.is_none() && owner != "Object" && !self.map.defines(owner)? {
            // Nobody could have had an instance of a class that is new.
            return Ok(());
        }
        let naming = self.naming_on(name, owner)?;
        self.reach(&naming, Signal::Names, Reach::Weak, format!("runs code that names {name}"), trail);

        let hosts = self.hosts(owner)?;
        let mut family = Vec::new();
        for host in &hosts {
            family.extend(self.map.lineage(host)?);
        }
        let overrides_own = self.overridden(view, index, &family, trail)?;
        let mut overrides_foreign = HOOKS.contains(&name) || name.ends_with("_missing") || name.ends_with("_missing?");
        for ancestor in &family {
            overrides_foreign |=
                self.map.class(ancestor)?.is_some_and(|class| class.methods.iter().any(|method| method == name));
        }
        for host in hosts.iter().filter(|_| overrides_foreign && view.is_loaded) {
            if self.map.class(host)?.is_none_or(|class| class.foreign)
                && self.inherits_method(host, name)?
                && !self.is_test_class(host)?
            {
                self.whole_suite(trail, format!("it replaces {host}#{name}, which any code may call"));
            }
        }
        if overrides_foreign || class.is_none() || (!overrides_own && self.may_be_dispatched(changed)) {
            self.users(owner, trail)?;
        } else if !overrides_own {
            self.computing(name, owner, trail)?;
        }
        Ok(())
    }

    fn new_helper(&mut self, name: &str, trail: Trail) -> Result<()> {
        if self.inherits_method(conventions::VIEW_BASE, name)? {
            let did = format!("renders a view, in which Rails may call {name}");
            self.reach(&self.under(Topic::Template, "")?, Signal::Uses, Reach::Weak, did, trail);
        }
        self.naming(name, trail)
    }

    fn naming(&mut self, name: &str, trail: Trail) -> Result<()> {
        self.reach_key((Topic::Name, name), Signal::Names, Reach::Weak, format!("runs code that names {name}"), trail)
    }

    fn inherits_method(&self, class: &str, name: &str) -> Result<bool> {
        for ancestor in self.map.lineage(class)? {
            if self.map.class(&ancestor)?.is_some_and(|class| class.methods.iter().any(|method| method == name)) {
                return Ok(true);
            }
        }
        Ok(name.ends_with("_missing"))
    }

    fn is_test_class(&self, class: &str) -> Result<bool> {
        Ok(self.map.lineage(class)?.iter().any(|ancestor| ancestor == "Minitest::Runnable"))
    }

    /// The class or module itself, and all that mix it in.
    fn hosts(&self, owner: &str) -> Result<Vec<String>> {
        let mut hosts = vec![owner.to_owned()];
        if self.map.class(owner)?.is_some_and(|class| class.is_module) {
            for class in self.map.classes() {
                let class = class?;
                if class.parents.iter().any(|parent| parent == owner) && !class.name.starts_with('#') {
                    hosts.push(class.name.clone());
                }
            }
        }
        Ok(hosts)
    }

    /// Reaches whoever ran a method of the project's that the new one now comes before.
    fn overridden(&mut self, view: &View<'_>, index: usize, family: &[String], trail: Trail) -> Result<bool> {
        let owner = view.owner(index).unwrap_or("Object");
        let mut found = false;
        for (other, at) in self.symbols_in(&self.map.lookup(Topic::Definition, &view.symbol(index).name)?)? {
            let theirs = other.owner(at).unwrap_or("Object");
            if !family.iter().any(|ancestor| ancestor == theirs) {
                continue;
            }
            found = true;
            let mut ran = other.ran(at)?;
            if theirs != owner && self.map.class(owner)?.is_some_and(|class| !class.foreign) {
                // Loads and caches do not show whose instance they had; those of this class stay in.
                ran &= self.map.lookup(Topic::User, owner)? | self.own_statements(view);
            }
            self.reach(
                &ran,
                Signal::Names,
                Reach::Full,
                format!("runs {}, which {} overrides", other.display(at), view.display(index)),
                trail,
            );
        }
        Ok(found)
    }

    fn own_statements(&self, view: &View<'_>) -> NodeSet {
        (0..view.outline.symbols.len()).filter_map(|index| view.node(index)).map(Node::number).collect()
    }

    /// Reaches whoever ran code that computes names such as this one: `"on_#{event}"`.
    fn computing(&mut self, name: &str, owner: &str, trail: Trail) -> Result<()> {
        let mut nodes = NodeSet::new();
        for (at, _) in name.match_indices('_') {
            for pattern in [format!("{}*", &name[..=at]), format!("*{}", &name[at..])] {
                nodes |= self.map.lookup(Topic::Pattern, &pattern)?;
            }
        }
        for node in others_of(&nodes) {
            // A name that was computed during a load may be kept for anyone to call.
            if !matches!(node, Node::Scope(id) if self.map.scope(id)?.0.kind != ScopeKind::Process) {
                return self.users(owner, trail);
            }
        }
        self.reach(&nodes, Signal::Names, Reach::Weak, format!("computes names such as {name}"), trail);
        Ok(())
    }

    /// Whether something may call the method without naming any part of it.
    fn may_be_dispatched(&self, changed: &Changed<'_, '_>) -> bool {
        let (view, symbol) = (changed.view, changed.view.symbol(changed.index));
        // A public method that the change does not call is there for someone else to find.
        let calls = |text: &[u8]| memchr::memmem::find_iter(text, &symbol.name).count();
        let sources =
            self.change.files.iter().filter(|file| !conventions::is_test(&file.path) || file.path == view.path);
        let versions = sources.map(|file| if changed.edit == Edit::Removed { &file.old } else { &file.new });
        let mentions: usize = versions.filter_map(|version| version.as_ref()?.text.as_deref()).map(calls).sum();
        mentions < 2 && (symbol.visibility == Visibility::Public || self.has_dynamic_calls(view))
    }

    fn has_dynamic_calls(&self, view: &View<'_>) -> bool {
        let mut names = view.outline.symbols.iter().flat_map(impact_model::Symbol::references);
        names.any(|(_, word)| matches!(word, "send" | "__send__" | "method"))
    }

    /// Tests that name the method. For those that ran to their end the recording has the last word;
    /// the others are taken at their text.
    fn static_evidence(&mut self, name: &str, owner: &str, trail: Trail) -> Result<()> {
        let mentioning = self.map.lookup(Topic::Mention, name)?;
        self.findings.mentioning |= cases_of(&mentioning);
        let is_telling = self.map.lookup(Topic::Definition, name)?.len() <= MOST_NAMESAKES;
        let users = self.map.lookup(Topic::Constant, owner)?;
        let mut unproven = NodeSet::new();
        for number in cases_of(&mentioning).iter().filter(|number| is_telling || users.contains(*number)) {
            if self.map.case(CaseId(number))?.outcome != Outcome::Passed {
                unproven.insert(number);
            }
        }
        for id in symbols_of(&mentioning) {
            let file = self.map.file(self.map.locate(id)?.0)?;
            let first = Node::Symbol(file.symbol_id(0)).number();
            if is_telling || users.range_cardinality(first..first + file.symbols.len() as u32) > 0 {
                unproven.insert(Node::Symbol(id).number());
            }
        }
        self.reach(&unproven, Signal::Static, Reach::Weak, format!("names {name}"), trail);

        let untested = if is_telling { self.map.lookup(Topic::Untested, name)? } else { NodeSet::new() };
        for (caller, at) in self.symbols_in(&untested.iter().take(MOST_UNTESTED_CALLERS).collect())? {
            let gap = Gap {
                path: caller.path.to_owned(),
                symbol: Some(caller.display(at)),
                reason: format!("it refers to {name}, and no test runs it"),
            };
            if caller.symbol(at).name != name && !self.findings.gaps.iter().any(|known| known.symbol == gap.symbol) {
                self.findings.gaps.push(gap);
            }
        }
        Ok(())
    }
}
