//! Statements that run as a file loads. What one of them sets up decides who depends on it.

use impact_map_format::{Argument, FileRole, Node, SymbolKind, Topic, symbols_of};

use super::{Reach, Trail, View, Walk};
use crate::Result;
use crate::conventions::{self, REQUIRES};
use crate::selection::Edit;
use crate::symbols::names::Namespace;
use crate::weights::Signal;

/// How many earlier callers of a macro are asked what it writes to.
const PRECEDENTS: usize = 4;

impl Walk<'_> {
    /// The statement itself was edited, added or removed.
    pub fn changed_statement(&mut self, view: &View<'_>, index: usize, edit: Edit, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        match (symbol.kind, view.names.defined(index)) {
            (SymbolKind::Class | SymbolKind::Constant, Some(name))
                if edit == Edit::Added && !self.map.defines(name)? =>
            {
                self.new_constant(name, trail)?;
                self.mutated_constants(view, index, trail)?;
                return self.new_effects(view, index, trail);
            }
            (SymbolKind::Class, Some(name)) => {
                self.constant(name, trail)?;
                self.listed_as_subclass(view, index, trail)?;
            }
            // Only what is in them matters.
            (SymbolKind::Branch | SymbolKind::SingletonClass, _) => return Ok(()),
            _ => {}
        }
        let is_definition = matches!(symbol.kind, SymbolKind::Class | SymbolKind::Constant);
        if !self.in_running_block(view, index, trail)? && !is_definition {
            return Ok(());
        }
        if REQUIRES.contains(&symbol.name.as_str()) && !view.is_test() {
            return self.changed_require(view, index, edit, trail);
        }
        if edit == Edit::Added {
            self.new_effects(view, index, trail)?;
        }
        self.effects(view, index, trail)
    }

    /// Reaches whoever ran the block around a symbol. Says whether the symbol runs as its own file
    /// loads; it does not in `included do`, a shared example group or a callback.
    pub fn in_running_block(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<bool> {
        let parent =
            view.outline.ancestors(index).find(|outer| view.symbol(*outer).kind != SymbolKind::Branch).unwrap_or(0);
        let mut ran = view.ran(parent)?;
        let own: Vec<u32> =
            view.outline.ancestors(index).filter_map(|outer| view.node(outer)).map(Node::number).collect();
        let ran_as_itself = own.iter().fold(false, |any, number| ran.remove(*number) | any);
        let is_block = view.symbol(parent).kind == SymbolKind::Block;
        if is_block || !view.symbol(index).kind.is_method() {
            self.reach(&ran, Signal::Runs, Reach::Full, format!("runs {}", view.display(parent)), trail);
        }
        Ok(!is_block
            || ran_as_itself
            || view.is_test()
            || (view.counterpart(parent).is_none() && self.in_running_block(view, parent, trail)?))
    }

    /// The walk came to a recorded statement, because of what it ran or named.
    pub fn reached_statement(&mut self, view: &View<'_>, index: usize, reach: Reach, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        match (reach, symbol.kind) {
            _ if conventions::is_yaml(view.path) => self.erb_in_yaml(view.path, reach, trail),
            (Reach::Weak, SymbolKind::Constant) => {
                let readers = self.map.lookup(Topic::Constant, view.names.defined(index).unwrap_or_default())?;
                self.reach(
                    &readers,
                    Signal::Uses,
                    Reach::Weak,
                    format!("runs code that names {}", view.display(index)),
                    trail,
                );
                Ok(())
            }
            (Reach::Weak, _) if view.is_test() => self.test_statement(view, index, reach, trail),
            // A shared group is run by the specs that include it.
            (Reach::Weak, _)
                if conventions::in_tests(view.path) && view.symbol(view.parent(index)).kind == SymbolKind::Block =>
            {
                self.reach(&view.ran(index)?, Signal::Uses, reach, format!("runs {}", view.display(index)), trail);
                self.factory(view, index, trail).map(drop)
            }
            (Reach::Weak, _) => Ok(()),
            (Reach::Full, SymbolKind::Method | SymbolKind::SingletonMethod) if !view.is_test() => {
                self.reach(&view.ran(index)?, Signal::Indirect, reach, format!("runs {}", view.display(index)), trail);
                Ok(())
            }
            (Reach::Full, _) => {
                if conventions::is_routes(view.path) && self.routes_within(view, index, trail)? {
                    return Ok(());
                }
                if symbol.kind == SymbolKind::Branch {
                    let inside =
                        view.outline.subtree(index).skip(1).filter_map(|inner| view.node(inner)).map(Node::number);
                    self.reach(&inside.collect(), Signal::Indirect, reach, "depends on that condition".into(), trail);
                    return Ok(());
                }
                let is_definition = matches!(symbol.kind, SymbolKind::Class | SymbolKind::Constant);
                if self.in_running_block(view, index, trail)? || is_definition {
                    self.effects(view, index, trail)
                } else {
                    Ok(())
                }
            }
        }
    }

    /// All that a statement sets up is in doubt.
    pub fn effects(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let (symbol, name) = (view.symbol(index), view.display(index));
        if let Some(Node::Symbol(id)) = view.node(index) {
            self.reach_key(
                (Topic::Feeds, &id.0.to_string()),
                Signal::Indirect,
                Reach::Full,
                format!("reads what {name} registers"),
                trail,
            )?;
        }
        if symbol.kind == SymbolKind::Constant {
            if view.is_test() && view.recorded.as_ref().is_none_or(|it| it.entry.cases.is_empty()) {
                self.test_statement(view, index, Reach::Weak, trail)?;
            }
            let full = view.names.defined(index).unwrap_or(&symbol.name);
            self.mutated_constants(view, index, trail)?;
            if self.map.class(full)?.is_some() {
                // It is a class, which another may have replaced.
                let readers = self.under(Topic::Constant, &format!("{full}::"))?;
                self.reach(&readers, Signal::Names, Reach::Weak, format!("names a constant of {full}"), trail);
                self.users(full, trail)?;
            }
            return self.constant(full, trail);
        }
        // Whoever calls what it defines, by a block or an eval.
        if symbol.kind == SymbolKind::Statement {
            self.reach(&view.ran(index)?, Signal::Indirect, Reach::Full, format!("runs {name}"), trail);
        }
        if view.is_test() {
            self.beside_the_tests(view, index, trail)?;
            return self.test_statement(view, index, Reach::Full, trail);
        }
        if self.factory(view, index, trail)? || self.rake_task(view, index, trail)? {
            return Ok(());
        }
        if symbol.kind != SymbolKind::Class && conventions::is_boot(view.path) && view.is_loaded {
            self.whole_suite(trail, format!("{name} runs while the app boots"));
            return Ok(());
        }
        let is_traced = self.targets(view, index, trail)?;
        match (view.owner(index), is_traced) {
            (_, Some(false)) | (None, None) => self.untraceable(view, index, trail),
            (Some(class), _) => self.declarations(class, trail),
            (None, Some(true)) => Ok(()),
        }
    }

    fn untraceable(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        let is_local =
            symbol.name == "=" && symbol.receiver.as_deref().is_some_and(|name| name.starts_with(char::is_lowercase));
        let is_script = view.recorded.as_ref().is_some_and(|it| it.entry.role == FileRole::Script)
            && !view.path.contains("config/");
        if is_local && view.parent(index) == 0 {
            return self.everything_in(view.path, trail);
        }
        if is_script {
            // It is run anew by whoever wants it.
            self.reach_key(
                (Topic::Loaded, view.path),
                Signal::Runs,
                Reach::Full,
                format!("runs {}", view.path),
                trail,
            )?;
        } else if view.is_loaded {
            self.whole_suite(trail, format!("{} runs as its file loads, and may affect anything", view.display(index)));
        }
        Ok(())
    }

    /// What a statement does that the recording cannot have seen: it writes where earlier calls of the same macro did.
    pub fn new_effects(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        let constants: Vec<String> = symbol
            .arguments
            .iter()
            .filter_map(
                |it| if let Argument::Constant(name) = it { view.resolve(index, name).transpose() } else { None },
            )
            .collect::<Result<_>>()?;
        let (hook, mut providers) = match (symbol.kind, symbol.name.as_str()) {
            (SymbolKind::Class, _) => ("inherited", constants),
            (_, "include") => ("included", constants),
            (_, "extend") => ("extended", constants),
            (_, "prepend") => ("prepended", constants),
            (SymbolKind::Statement | SymbolKind::Block, name) => (name, Vec::new()),
            _ => return Ok(()),
        };
        if symbol.kind == SymbolKind::Class {
            self.listed_as_subclass(view, index, trail)?;
        } else if providers.is_empty() {
            let receiver = symbol.receiver.as_deref().map(|it| view.resolve(index, it)).transpose()?.flatten();
            providers.extend(receiver.or(self.known_class(view, index)?));
        }
        let mut family = Vec::new();
        for provider in &providers {
            family.extend(self.map.lineage(provider)?);
        }
        let definitions =
            if family.is_empty() { Vec::new() } else { self.symbols_in(&self.map.lookup(Topic::Definition, hook)?)? };
        for (definer, at) in
            definitions.iter().filter(|(definer, at)| family.iter().any(|it| Some(it.as_str()) == definer.owner(*at)))
        {
            let ran = definer.ran(*at)?;
            let callers = symbols_of(&ran);
            let mut readers = impact_map_format::NodeSet::new();
            for caller in callers.take(PRECEDENTS) {
                readers |= self.map.lookup(Topic::Feeds, &caller.0.to_string())?;
            }
            if ran.is_empty() {
                // With no precedent, anything of the macro's owner may read what it writes.
                readers = self.map.lookup(Topic::User, definer.owner(*at).unwrap_or_default())?;
            }
            let reach = if ran.is_empty() { Reach::Weak } else { Reach::Full };
            self.reach(
                &readers,
                Signal::Indirect,
                reach,
                format!("reads what {} registers", definer.display(*at)),
                trail,
            );
        }
        Ok(())
    }

    /// A class that comes, goes or gets another superclass changes what the superclass lists.
    fn listed_as_subclass(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        let (SymbolKind::Class, Some(Argument::Constant(written))) = (symbol.kind, symbol.arguments.first()) else {
            return Ok(());
        };
        let Some(parent) = view.resolve(index, written)? else { return Ok(()) };
        let mut listing = impact_map_format::NodeSet::new();
        for name in conventions::SUBCLASS_LISTERS {
            listing |= self.map.lookup(Topic::Name, name)?;
        }
        listing &= self.map.lookup(Topic::User, &parent)?;
        self.reach(&listing, Signal::Names, Reach::Weak, format!("lists the subclasses of {parent}"), trail);
        Ok(())
    }

    /// The class around a statement or, if the recording does not know that, its superclass.
    fn known_class(&self, view: &View<'_>, index: usize) -> Result<Option<String>> {
        let Some(class) = view.outline.ancestors(index).find(|outer| view.symbol(*outer).kind == SymbolKind::Class)
        else {
            return Ok(None);
        };
        match (view.names.defined(class), view.symbol(class).arguments.first()) {
            (Some(name), _) if self.map.defines(name)? => Ok(Some(name.to_owned())),
            (_, Some(Argument::Constant(superclass))) => view.resolve(class, superclass),
            _ => Ok(None),
        }
    }
}
