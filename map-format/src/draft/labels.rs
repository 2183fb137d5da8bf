//! Scopes and keys that are named after a line, which may have moved.

use impact_model::{NodeSet, Scope, ScopeId, ScopeKind, Topic};
use rustc_hash::FxHashMap;

use super::Draft;
use crate::{MapData, Result};

impl Draft<'_> {
    /// A label `path:line` as it reads now; None if its code is gone.
    fn label_now(&self, label: &str) -> Option<String> {
        let site = || {
            label.rsplit_once(':').and_then(|(path, line)| Some((path, self.versions.get(path)?, line.parse().ok()?)))
        };
        site().map_or(Some(label.to_owned()), |(path, versions, line)| {
            Some(format!("{path}:{}", versions.line_now(line)?))
        })
    }

    /// Gives the id of each scope of the overlay.
    pub(super) fn place_scopes(&mut self, data: &MapData) -> Result<Vec<ScopeId>> {
        let mut known: FxHashMap<Scope, ScopeId> = FxHashMap::default();
        for id in (0..self.below.scope_count() as u32).map(ScopeId) {
            let old = self.below.scope_named(id)?;
            let label = if old.kind == ScopeKind::Fill {
                self.label_now(&old.label).unwrap_or_default()
            } else {
                old.label.clone()
            };
            let scope = Scope { kind: old.kind, label };
            if scope != *old {
                self.scopes.insert(id.0, (scope.clone(), NodeSet::new()));
            }
            known.insert(scope, id);
        }
        let count = &mut self.patch.counts.scopes;
        let mut next = || ScopeId(std::mem::replace(count, *count + 1));
        Ok(data.scopes.iter().map(|(scope, _)| known.get(scope).copied().unwrap_or_else(&mut next)).collect())
    }

    /// The keys that name a line follow it.
    pub(super) fn move_labels(&mut self) -> Result<()> {
        let mut keys =
            Vec::from_iter(self.below.keys_under(Topic::Asked, "")?.into_iter().map(|it| (Topic::Asked, it)));
        for (path, topic) in self.versions.keys().flat_map(|path| Topic::OF_LINES.map(|topic| (path, topic))) {
            keys.extend(self.below.keys_under(topic, &format!("{path}:"))?.into_iter().map(|it| (topic, it)));
        }
        for (topic, (key, set)) in keys {
            let now =
                key.split('\n').map(|part| self.label_now(part)).collect::<Option<Vec<_>>>().map(|it| it.join("\n"));
            if now.as_deref() != Some(key) {
                self.patch.dropped_keys.insert((topic, key.to_owned()));
                let nodes = self.moves_for(topic).apply(&self.below.set(set)?);
                now.into_iter().for_each(|now| self.own.add(topic, &now, &nodes));
            }
        }
        Ok(())
    }
}
