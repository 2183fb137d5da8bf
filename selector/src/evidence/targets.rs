//! What a statement acts on, beside the class that it stands in.

use impact_map_format::{Argument, Symbol, SymbolKind, Topic};

use super::{Reach, Trail, View, Walk};
use crate::Result;
use crate::conventions::{ALTERATIONS, ITERATORS, REOPENERS, SHARED_BY_NAME};
use crate::symbols::names::qualify;
use crate::symbols::{cases, reference};
use crate::weights::Signal;

impl Walk<'_> {
    /// Reaches the users of what a statement calls or assigns to. Says whether that is the project's
    /// own, or None if it has no such target.
    pub fn targets(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<Option<bool>> {
        let symbol = view.symbol(index);
        let is_traced = self.mutated_constants(view, index, trail)?.then_some(true);
        self.inherited_class_variables(view, index, trail)?;
        if let Some(owner) = view.owner(index) {
            self.constants_by_name(view, index, owner, trail)?;
        }
        let blocks = view
            .outline
            .ancestors(index)
            .take_while(|outer| matches!(view.symbol(*outer).kind, SymbolKind::Block | SymbolKind::Branch));
        let is_on_local = symbol.receiver.as_deref().is_some_and(|name| name.starts_with(char::is_lowercase));
        let alters = symbol.words(reference::NAME).any(|name| ALTERATIONS.contains(&name));
        let mut acting = Vec::new();
        for at in std::iter::once(index).chain(blocks) {
            if !ITERATORS.contains(&view.symbol(at).name.as_str()) || (is_on_local && self.own_map(view, at, trail)?) {
                acting.push(view.symbol(at));
            } else if alters && (at == index || is_on_local) {
                // `[Cart, Order].each { |it| it.include(Audit) }`
                let listed = view.symbol(at).head.refs.iter().filter(|(kind, _)| *kind == reference::CONSTANT);
                self.handed_over(view, at, listed.map(|(_, name)| name), trail)?;
            }
        }
        for call in acting {
            let Some(receiver) = call.receiver.as_deref() else { continue };
            if receiver.starts_with('$') {
                return Ok(Some(false));
            }
            if !reference::is_constant(receiver) {
                continue;
            }
            if !ALTERATIONS.contains(&call.name.as_str()) {
                let given = call.arguments.iter().filter_map(|it| match it {
                    Argument::Constant(name) => Some(name.as_str()),
                    _ => None,
                });
                self.handed_over(view, index, given, trail)?;
            }
            let Some(full) = view.resolve(index, receiver)? else { return Ok(Some(self.is_new_in_change(receiver))) };
            // The statements in a block that reopens a class are looked at one by one, as the class's own.
            let is_only_opened = call.kind == SymbolKind::Block && REOPENERS.contains(&call.name.as_str());
            if self.map.class(&full)?.is_none() {
                self.constant(&full, trail)?;
            } else if !is_only_opened {
                self.constants_by_name(view, index, &full, trail)?;
                self.declarations(&full, trail)?;
            }
            return Ok(Some(true));
        }
        Ok(is_traced)
    }

    /// Every test file loads before any test runs, so a statement outside its groups and classes is felt by the others.
    pub fn beside_the_tests(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let path: Vec<_> =
            std::iter::once(index).chain(view.outline.ancestors(index)).map(|at| view.symbol(at)).collect();
        if path.iter().any(|it| it.kind == SymbolKind::Class || cases::is_group(it)) {
            return Ok(());
        }
        let shared = path.iter().filter(|it| SHARED_BY_NAME.contains(&it.name.as_str()));
        if let Some(name) = shared.filter_map(|it| it.arguments.first()?.literal()).next() {
            // It may replace another of that name.
            return self.reach_key((Topic::Name, name), Signal::Names, Reach::Full, format!("names {name}"), trail);
        }
        let is_global = |call: &&Symbol| {
            call.name == "configure" || [ALTERATIONS, REOPENERS].iter().any(|names| names.contains(&call.name.as_str()))
        };
        if self.targets(view, index, trail)? == Some(false) && path.iter().any(is_global) {
            self.whole_suite(trail, format!("{} holds for all tests", view.display(index)));
        }
        Ok(())
    }

    /// Says whether the statement assigns to, or mutates, any constant of the project's.
    pub fn mutated_constants(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<bool> {
        let (symbol, mut found) = (view.symbol(index), false);
        let owner = view.names.nesting(view.outline, index).first().copied().unwrap_or_default();
        for (_, written) in
            symbol.head.refs.iter().filter(|(kind, word)| *kind == reference::WRITES && reference::is_constant(word))
        {
            let known = view.resolve(index, written)?;
            if known.is_some() || (symbol.receiver.is_none() && symbol.kind != SymbolKind::Constant) {
                self.constant(&known.unwrap_or_else(|| qualify(owner, written)), trail)?;
                found = true;
            }
        }
        Ok(found)
    }

    /// `private_constant :NAME`, `send(:remove_const, :NAME)` and the like, said to `owner`.
    fn constants_by_name(&mut self, view: &View<'_>, index: usize, owner: &str, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        let sent = symbol.arguments.first().and_then(Argument::literal).filter(|_| symbol.name.contains("send"));
        if sent.unwrap_or(&symbol.name).contains("const") {
            for name in symbol.words(reference::LOOSE_CONSTANT) {
                self.constant(&qualify(owner, name), trail)?;
            }
        }
        Ok(())
    }

    /// Code that is given one of the project's classes may alter it.
    fn handed_over<'n>(
        &mut self,
        view: &View<'_>,
        index: usize,
        names: impl Iterator<Item = &'n str>,
        trail: Trail,
    ) -> Result<()> {
        for name in names {
            if let Some(full) = view.resolve(index, name)?
                && self.map.class(&full)?.is_some_and(|class| !class.foreign)
            {
                self.users(&full, trail)?;
            }
        }
        Ok(())
    }

    fn is_new_in_change(&self, constant: &str) -> bool {
        let definitions =
            ["class ", "module "].map(|keyword| format!("{keyword}{}", reference::last_segment(constant)));
        let added = self
            .change
            .files
            .iter()
            .filter(|file| file.old.is_none())
            .filter_map(|file| file.new.as_ref()?.text.as_deref());
        added.into_iter().any(|text| {
            definitions.iter().any(|definition| memchr::memmem::find(text, definition.as_bytes()).is_some())
        })
    }
}
