//! Translations, by the changed key and not the file.

use impact_map_format::Topic;

use super::{Reach, Resolution, Trail, Walk, noted};
use crate::change::{ChangedFile, Version};
use crate::selection::{Edit, Gap, How, SymbolReport};
use crate::symbols::yaml;
use crate::weights::Signal;
use crate::{Result, conventions};

/// A new locale has every key; listing more of them as gaps helps nobody.
const MOST_GAPS: usize = 10;

impl Walk<'_> {
    pub fn is_locale(&self, path: &str) -> Result<bool> {
        let is_data = !conventions::is_ruby(path);
        let beside_another = || -> Result<bool> {
            let folder = path.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
            let is_new = self.map.find_file(path)?.is_none() && conventions::is_yaml(path);
            Ok(is_new
                && self
                    .map
                    .keys_under(Topic::LocaleFile, &folder)?
                    .iter()
                    .any(|(other, _)| !other[folder.len()..].contains('/')))
        };
        Ok(is_data
            && (conventions::is_locale(path)
                || !self.map.lookup(Topic::LocaleFile, path)?.is_empty()
                || beside_another()?))
    }

    /// Any key may have changed.
    pub fn any_translation(&mut self, path: &str, trail: Trail) -> Result<()> {
        let everyone = self.under(Topic::Translation, "")? | self.map.lookup(Topic::LocaleFile, path)?;
        self.reach(&everyone, Signal::File, Reach::Full, "looks up a translation".into(), trail);
        Ok(())
    }

    pub fn locale(&mut self, file: &ChangedFile, trail: Trail) -> Result<Resolution> {
        let path = file.path.as_str();
        if !self.has_signal("i18n") {
            return self.data_file(file, trail);
        }
        self.as_data(file, trail)?;
        if file.is_added_or_deleted() {
            self.reach_key(
                (Topic::Name, "available_locales"),
                Signal::Names,
                Reach::Weak,
                "asks which locales there are".into(),
                trail,
            )?;
        }
        let Some(keys) = file.texts().and_then(|(old, new)| yaml::changed_keys(old, new)) else {
            let is_broken = |it: &Version| it.text.as_deref().is_some_and(|text| yaml::flatten(text).is_none());
            if file.new.as_ref().is_some_and(is_broken) && !file.old.as_ref().is_some_and(is_broken) {
                return Ok(self.whole_suite(trail, "it does not parse, which fails whatever sets a locale"));
            }
            self.any_translation(path, trail)?;
            return Ok(noted(How::File, "its keys cannot be compared"));
        };
        let mut gaps = Vec::new();
        for key in &keys {
            let (before, trail) = (self.hits, self.begin(format!("the translation {key} changed")));
            // A lookup may have asked for a tree that holds the key, or for a key under what is now a value.
            let mut asking = self.under(Topic::Translation, &format!("{key}."))?;
            for end in key.match_indices('.').map(|(at, _)| at).chain([key.len()]) {
                asking |= self.map.lookup(Topic::Translation, &key[..end])?;
            }
            self.reach(&asking, Signal::Reads, Reach::Full, format!("looks up {key}"), trail);
            self.drain()?;
            self.touched
                .extend(key.match_indices('.').flat_map(|(at, _)| [key[at..].to_owned(), key[at + 1..].to_owned()]));
            self.findings.symbols.push(SymbolReport {
                name: key.clone(),
                path: path.to_owned(),
                change: Edit::Modified,
            });
            if self.hits == before && gaps.len() < MOST_GAPS {
                gaps.push(Gap {
                    path: path.to_owned(),
                    symbol: Some(key.clone()),
                    reason: "no test looks it up".into(),
                });
            }
        }
        self.findings.gaps.extend(gaps);
        Ok(if keys.is_empty() { noted(How::Exact, super::ruby::ONLY_COMMENTS) } else { (How::Exact, None) })
    }
}
