//! `--assume`: selecting for a change that is only planned.

use impact_map_format::{FileRole, Topic};

use super::ruby::Changed;
use super::{Reach, Resolution, View, Walk, noted};
use crate::change::{ChangedFile, Version};
use crate::explain::find_symbols;
use crate::git::Entry;
use crate::selection::{Edit, How, SymbolReport};
use crate::weights::Signal;
use crate::{Error, Result, conventions};

impl Walk<'_> {
    pub fn assume(&mut self, target: &str) -> Result<()> {
        let path = self.project.relative(target.as_ref()).unwrap_or_default();
        let recorded = self.map.files_under(&format!("{path}/"))?.into_iter().chain(self.map.find_file(&path)?);
        let mut paths: Vec<String> = recorded.map(|(_, entry)| entry.path.clone()).collect();
        let symbols = if paths.is_empty() { find_symbols(self.map, target)? } else { Vec::new() };
        if paths.is_empty() && symbols.is_empty() {
            if !target.contains('/') && !self.project.root.join(&path).is_file() {
                return Err(Error::usage(
                    format!("the map has no file or symbol `{target}`"),
                    "give a path, or a name such as `Cart#total`, `Cart.find` or `Cart::LIMIT`",
                ));
            }
            paths.push(path);
        }
        for path in paths {
            self.report(&path, |walk| walk.assumed_file(&path))?;
        }
        for (view, index) in symbols {
            self.report(view.path, |walk| walk.assumed_symbol(&view, index, &[]))?;
        }
        Ok(())
    }

    pub fn assumed_symbol(
        &mut self,
        view: &View<'_>,
        index: usize,
        hunks: &[crate::symbols::lines::Hunk],
    ) -> Result<Resolution> {
        let name = view.display(index);
        let trail = self.begin(format!("{name} is assumed to change"));
        let is_method = matches!(
            view.symbol(index).kind,
            impact_map_format::SymbolKind::Method | impact_map_format::SymbolKind::SingletonMethod
        );
        let changed = Changed { view, index, edit: Edit::Modified, head: !is_method, hunks };
        self.changed_symbol(&changed, (view, index), trail)?;
        self.findings.symbols.push(SymbolReport { name, path: view.path.to_owned(), change: Edit::Modified });
        Ok(noted(How::Exact, "assumed"))
    }

    fn assumed_file(&mut self, path: &str) -> Result<Resolution> {
        let entry = self.map.find_file(path)?.map(|(_, entry)| entry);
        let is_traced_code = entry
            .is_some_and(|it| it.is_test || matches!(it.role, FileRole::Required | FileRole::Script))
            && conventions::is_ruby(path);
        if is_traced_code && !conventions::is_whole_suite(path) && !self.project.config.whole_suite.matches(path) {
            let trail = self.begin(format!("{path} is assumed to change"));
            self.everything_in(path, trail)?;
            self.reach_key((Topic::Read, path), Signal::Reads, Reach::Full, format!("reads {path}"), trail)?;
            return Ok(noted(How::File, "assumed"));
        }
        // A change whose content is not known.
        let unknown = Version { entry: Entry::file(impact_map_format::BlobId::default()), text: None };
        self.changed_file(&ChangedFile {
            path: path.to_owned(),
            old: entry.map(|_| unknown.clone()),
            new: Some(unknown),
        })
    }
}
