//! One key of a YAML file that is read once and kept reaches the code that names the key.
//!
//! Nothing shows which keys a test takes from a hash, so this rests on names, and never has high confidence. It misses
//! a test that walks the whole hash, or gets the key from other data.

use std::collections::{BTreeMap, BTreeSet};

use impact_model::conventions::{self, ENVIRONMENTS};
use impact_model::reference::last_segment;
use impact_model::{NodeSet, Topic, cases_of, text};
use impact_syntax::yaml;

use crate::cx::{Cx, SourceId};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Steps, Wider};
use crate::suspect::{Aspect, Suspect};

/// Code asks for a mapping's keys by name if it names this share of them. In a table of countries it names few.
const NAMED_SHARE: f64 = 0.8;
const MOST_SIBLINGS_SAMPLED: usize = 40;
const MOST_KEYS: usize = 50;

/// The old and the new text, if the file has stayed in place and its ERB only gives values.
fn plain_texts<'a>(cx: &Cx<'a>, id: SourceId) -> Option<(&'a [u8], &'a [u8])> {
    let file = &cx.source(id).file;
    let is_in_place = !file.is_added_or_deleted() && !file.changes_mode();
    file.texts().filter(|(old, new)| is_in_place && !yaml::has_erb_logic(old) && !yaml::has_erb_logic(new))
}

/// Settings that `config_for` read at boot reach whoever names them. Says whether their readers can be found so.
pub fn of_settings(cx: &Cx<'_>, id: SourceId, out: &mut Steps) -> bool {
    let (path, facts) = (cx.source(id).path(), cx.facts);
    let plain = plain_texts(cx, id).filter(|_| !facts.lookup(Topic::Settings, path).is_empty());
    let Some(keys) = plain.and_then(|(old, new)| yaml::changed_keys(old, new)) else { return false };
    let reading = facts.lookup(Topic::Read, path);
    let of_file = facts.lookup(Topic::Name, text::stem(path)) - &reading;
    // A key's first segment is the environment.
    let by_key: Vec<_> =
        keys.into_iter().map(|key| (facts.lookup_any(Topic::Name, key.split('.').skip(1)), key)).collect();
    if cases_of(&of_file).is_empty() || by_key.iter().any(|(naming, _)| naming.is_empty()) {
        return false;
    }
    by_key.into_iter().for_each(|(naming, key)| out.reach(naming, Signal::Names, Reason::NamesSetting(key)));
    out.reach(of_file | cases_of(&reading), Signal::Names, Reason::NamesSettingsIn(path.to_owned()));
    true
}

/// The same for any other file in which only values change. All who hold what was read stay a doubt, which selects
/// them if they are quick. Says whether the keys' readers can be found.
pub fn of_kept_file(cx: &Cx<'_>, id: SourceId, out: &mut Steps) -> bool {
    let path = cx.source(id).path();
    let reading = cx.facts.lookup(Topic::Read, path);
    let is_kept = conventions::is_yaml(path) && reading != cases_of(&reading) && !cx.settings.is_quiet(path);
    let Some(names) = is_kept.then(|| changed_names(cx, id)).flatten() else { return false };
    for (name, naming) in names {
        out.word(&name.text);
        if name.is_unique {
            out.reach(naming, Signal::Names, Reason::NamesSetting(name.text));
        } else {
            out.unsure(Reason::NamesSetting(name.text), Wider::Cases { cases: cases_of(&naming), is_likely: false });
        }
    }
    out.reach(cases_of(&reading), Signal::Reads, Reason::Reads(path.to_owned()));
    out.unsure(Reason::MayGetKept(path.to_owned()), Wider::IfQuick(Suspect::File(id, Aspect::Read)));
    true
}

/// One segment of a key's path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    text: String,
    /// It stands at one place in the file, unlike a field that many entries have.
    is_unique: bool,
}

/// The segments of the changed keys, with who may ask for each. None if a key has no segment that is known to be
/// asked for by name, or if keys come or go, which matters to all who list them.
fn changed_names(cx: &Cx<'_>, id: SourceId) -> Option<BTreeMap<Name, NodeSet>> {
    let (old, new) = plain_texts(cx, id)?;
    let (old, new) = (yaml::flatten(old)?, yaml::flatten(new)?);
    let changed = Vec::from_iter(new.iter().filter(|(key, value)| old.get(*key) != Some(value)));
    if changed.is_empty() || changed.len() > MOST_KEYS || !old.keys().eq(new.keys()) {
        return None;
    }
    let (paths, mut names) = (Vec::from_iter(old.keys().map(|key| segments(key))), BTreeMap::new());
    for path in changed.iter().map(|(key, _)| segments(key)) {
        let mut is_asked_for = false;
        for (depth, segment) in path.iter().enumerate() {
            let is_beside = |other: &&Vec<&str>| other.starts_with(&path[..depth]);
            let is_unique = paths.iter().filter(|it| it.contains(segment)).all(|it| it.starts_with(&path[..=depth]));
            let siblings = paths.iter().filter(is_beside).filter_map(|it| it.get(depth).copied());
            let naming = naming(cx, segment);
            is_asked_for |= is_unique && !cases_of(&naming).is_empty() && are_named(cx, &siblings.collect());
            names.insert(Name { text: (*segment).to_owned(), is_unique }, naming);
        }
        is_asked_for.then_some(())?;
    }
    Some(names)
}

fn segments(key: &str) -> Vec<&str> {
    let within = key.split_once('.').filter(|(first, _)| ENVIRONMENTS.contains(first));
    within.map_or(key, |(_, rest)| rest).split('.').collect()
}

fn are_named(cx: &Cx<'_>, keys: &BTreeSet<&str>) -> bool {
    let sample = Vec::from_iter(keys.iter().step_by(keys.len().div_ceil(MOST_SIBLINGS_SAMPLED)));
    let named = sample.iter().filter(|key| !naming(cx, key).is_empty());
    named.count() as f64 >= NAMED_SHARE * sample.len() as f64
}

/// Who ran code that names a key or its accessors, or computes such names; and the users of a class that it is
/// named after, which may work the key out from its own name.
fn naming(cx: &Cx<'_>, key: &str) -> NodeSet {
    let own = key.rsplit(['/', ':']).next().unwrap_or(key);
    let namesakes = cx.facts.classes().filter(|class| last_segment(&class.name) == own);
    cx.facts.lookup_any(Topic::Name, [key.to_owned(), format!("{key}?"), format!("{key}=")])
        | cx.facts.lookup_any(Topic::Pattern, conventions::name_patterns(key))
        | cx.facts.lookup_any(Topic::User, namesakes.map(|class| &class.name))
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;
    use crate::{Confidence, Reason};

    fn shop(seconds: u32) -> Project {
        let mut project = Project::new(
            "--- config/shop.yml
            tax: {value: 1, unit: a}
            fee: {value: 2, unit: a}
            Post/Parcel: {value: 3}
            --- config/vat.yml
            de: 4
            fr: 5
            --- lib/shop.rb
            SHOP = load
            VAT = load
            def setting(key) = SHOP[key][:value]
            def tax = setting(:tax)
            def fee = setting(:fee)
            def vat(country = :de) = VAT[country]
            class Parcel
              def price = setting(name)
            end
            --- recorded
            SHOP -> read config/shop.yml
            VAT -> read config/vat.yml
            tax -> Object#tax | Object#setting
            fee -> Object#fee | Object#setting
            parcel -> Parcel#price | Object#setting
            lints -> read config/shop.yml
            vat -> Object#vat",
        );
        project.recording.cases.iter_mut().for_each(|case| case.micros = (seconds * 1_000_000).into());
        project
    }

    #[test]
    fn a_value_reaches_who_names_its_key_and_the_other_holders_are_a_gap() {
        let project = shop(60).edit("config/shop.yml", "1", "9");
        assert_eq!(project.selected(), "lints tax");
        assert_eq!(project.findings().confidence(), Confidence::Medium);
        assert_eq!(project.findings().gaps[0].reason, Reason::HoldersLeftOut(2));
        assert_eq!(shop(60).edit("config/shop.yml", "3", "9").selected(), "lints parcel");
    }

    #[test]
    fn all_holders_are_selected_if_they_are_quick_or_keys_come_or_go() {
        let quick = shop(1).edit("config/shop.yml", "1", "9");
        assert_eq!(quick.selected(), "fee lints parcel tax");
        assert_eq!(quick.findings().confidence(), Confidence::High);
        assert_eq!(shop(60).edit("config/shop.yml", ", unit: a", "").selected(), "fee lints parcel tax");
    }

    #[test]
    fn a_table_whose_keys_come_from_data_is_not_traced_by_key() {
        assert_eq!(shop(60).edit("config/vat.yml", "4", "9").findings().confidence(), Confidence::High);
    }

    #[test]
    fn all_holders_are_outdated_once_the_change_is_behind() {
        let outdated =
            shop(60).edit("config/shop.yml", "1", "9").commit().ask(|_, it| it.drift.unwrap().outdated.clone());
        assert_eq!(impact_model::cases_of(&outdated).len(), 4);
    }
}
