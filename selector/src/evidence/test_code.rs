//! Changes in the tests themselves.

use impact_map_format::{CaseId, Framework, SymbolKind, Topic, cases_of};

use super::ruby::Changed;
use super::{Reach, Trail, View, Walk};
use crate::Result;
use crate::conventions::SET_UP;
use crate::selection::Edit;
use crate::symbols::cases;
use crate::weights::Signal;

/// The name that a case has in this version of its file, where the source alone decides it.
pub fn case_name(map: &impact_map_format::Map, view: &View<'_>, index: usize) -> Result<Option<String>> {
    let sample = view
        .recorded
        .as_ref()
        .and_then(|it| it.entry.cases.clone().next())
        .or((map.case_count() > 0 && !view.path.ends_with("_test.rb")).then_some(0));
    let framework =
        sample.map(|number| map.case(CaseId(number))).transpose()?.map_or(Framework::Minitest, |case| case.framework);
    cases::name(view.outline, &view.names, index, framework, map)
}

impl Walk<'_> {
    pub fn changed_case(
        &mut self,
        changed: &Changed<'_, '_>,
        (now, latest): (&View<'_>, usize),
        trail: Trail,
    ) -> Result<()> {
        let (view, index) = (changed.view, changed.index);
        let recorded = view.cases_within(index)?;
        self.reach(&(&recorded | view.ran(index)?), Signal::Edited, Reach::Full, "was edited".into(), trail);
        let is_known = view.counterpart(index).is_some() && (!recorded.is_empty() || !view.is_test());
        let is_rspec = |number| self.map.case(CaseId(number)).is_ok_and(|case| case.framework == Framework::Rspec);
        let is_renamed = cases::is_named_by_its_body(view.symbol(index)) && recorded.min().is_some_and(is_rspec);
        if changed.edit == Edit::Removed || (is_known && !changed.head && !is_renamed) {
            return Ok(());
        }
        // Whatever includes the group or module, or inherits from the class, has the case under a name of its own.
        self.in_running_block(now, latest, trail)?;
        if let Some(owner) = now.owner(latest).filter(|_| now.symbol(now.parent(latest)).kind != SymbolKind::Block) {
            self.inheritors(owner, &now.symbol(latest).name, now.symbol(latest).kind == SymbolKind::Method, trail)?;
        }
        if !now.is_test() || self.is_in_shared_code(now, latest)? {
            return Ok(());
        }
        let name = case_name(self.map, now, latest)?;
        let reason = if changed.edit == Edit::Added { "is new" } else { "was edited" };
        if name.is_none() || now.cases_within(0)?.is_empty() && changed.edit == Edit::Added && now.recorded.is_none() {
            self.pick(now.path, None, Signal::Edited, format!("is in a file with a test that {reason}"), trail)?;
        }
        name.map_or(Ok(()), |name| self.pick(now.path, Some(name), Signal::Edited, reason.into(), trail))
    }

    fn is_in_shared_code(&self, view: &View<'_>, index: usize) -> Result<bool> {
        let is_in_module = view.symbol(view.parent(index)).kind == SymbolKind::Class;
        Ok(is_in_module && self.map.class(view.owner(index).unwrap_or_default())?.is_some_and(|class| class.is_module))
    }

    /// Selects a new case in each other test class that gets it from `owner`.
    fn inheritors(&mut self, owner: &str, method: &str, is_named: bool, trail: Trail) -> Result<()> {
        let mut previous = None;
        for number in &cases_of(&self.map.lookup(Topic::User, owner)?) {
            let case = self.map.case(CaseId(number))?;
            let is_new_class = previous.replace((case.file, &case.locator)) != Some((case.file, &case.locator));
            if is_new_class && case.framework == Framework::Minitest && case.locator != owner {
                let is_heir = self.map.class(&case.locator)?.is_none()
                    || crate::symbols::names::Namespace::lineage(self.map, &case.locator)?.iter().any(|it| it == owner);
                let name = is_named.then(|| format!("{}#{method}", case.locator));
                if is_heir {
                    self.pick(
                        &self.map.file(case.file)?.path,
                        name,
                        Signal::Edited,
                        format!("is inherited from {owner}"),
                        trail,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// A statement of a test file is in doubt: so are the cases that it defines or prepares.
    pub fn test_statement(&mut self, view: &View<'_>, index: usize, reach: Reach, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        let reason = format!("depends on {}", view.display(index));
        if cases::is_case(symbol) && (reach == Reach::Weak || symbol.kind == SymbolKind::Method) {
            let recorded = view.cases_within(index)?;
            self.reach(&recorded, Signal::Indirect, reach, reason.clone(), trail);
            if recorded.is_empty() {
                let name = if view.cases_within(0)?.is_empty() { None } else { case_name(self.map, view, index)? };
                self.pick(view.path, name, Signal::Static, "refers to the change, and was not recorded".into(), trail)?;
            }
            return Ok(());
        }
        // A class in a test file may be a helper, or the parent of tests elsewhere.
        let owner = view.owner(index).filter(|_| {
            reach == Reach::Full && view.outline.ancestors(index).take(1).all(|it| !cases::is_group(view.symbol(it)))
        });
        if let Some(owner) = owner.filter(|_| !cases::is_group(symbol)) {
            self.declarations(owner, trail)?;
        }
        let is_set_up = SET_UP.contains(&symbol.name.as_str()) || symbol.kind.is_method();
        let mut around = std::iter::once(index).chain(view.outline.ancestors(index));
        let group = around
            .find(|at| cases::is_group(view.symbol(*at)) || view.symbol(*at).kind == SymbolKind::Class)
            .unwrap_or(0);
        let is_recorded = !view.cases_within(0)?.is_empty();
        if is_recorded
            && view.counterpart(group).is_none()
            && view.symbol(group).kind == SymbolKind::Block
            && (is_set_up || group == index)
        {
            // A new group's cases are new too, and are selected as such.
            return Ok(());
        }
        let prepared = view.cases_within(group)?;
        if (reach == Reach::Weak || is_set_up) && !prepared.is_empty() {
            self.reach(&prepared, Signal::Edited, reach, reason, trail);
        } else if !is_recorded || reach == Reach::Full {
            // It may define cases whose names are not known.
            self.pick(view.path, None, if is_recorded { Signal::Edited } else { Signal::Static }, reason, trail)?;
        }
        Ok(())
    }

    /// Gives recorded cases the names that they have after the change: Minitest::Spec numbers them by position.
    pub fn rename_cases(&mut self, was: &View<'_>, now: &View<'_>, matched: &[Option<usize>]) -> Result<()> {
        let is_shifted = was.outline.symbols.len() != now.outline.symbols.len()
            || matched.iter().enumerate().any(|(old, new)| *new != Some(old));
        for index in
            (0..matched.len()).filter(|index| is_shifted && was.is_test() && cases::is_case(was.symbol(*index)))
        {
            let is_numbered = was.symbol(index).name != "test" && was.symbol(index).kind != SymbolKind::Method;
            if matched[index].is_some() && !is_numbered || !was.symbol(index).whole_lines {
                continue;
            }
            for number in &was.cases_within(index)? {
                let case = self.map.case(CaseId(number))?;
                match matched[index] {
                    None => drop(self.findings.renamed.insert(CaseId(number), None)),
                    Some(new) if case.framework == Framework::Minitest => match case_name(self.map, now, new)? {
                        Some(name) => drop(self.findings.renamed.insert(CaseId(number), Some(name))),
                        None if self.seen_files.insert((now.path.to_owned(), "renumbered")) => {
                            let trail = self.begin(format!("{} changed", now.path));
                            self.pick(
                                now.path,
                                None,
                                Signal::Edited,
                                "is in a file whose cases are numbered anew".into(),
                                trail,
                            )?;
                        }
                        None => {}
                    },
                    Some(_) => {}
                }
            }
        }
        Ok(())
    }
}
