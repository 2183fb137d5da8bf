//! Translations, by the changed key and not the file. The empty key stands for any.

use impact_model::conventions::LOCALE_LISTER;
use impact_model::{Edit, Topic, Version};
use impact_syntax::yaml;

use crate::cx::{Cx, SourceId};
use crate::findings::{Gap, How, SymbolReport};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps, Trace, Wider};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::File(id, Aspect::Locale) if !cx.facts.has_probe("i18n") => {
            out.note(Note::Unavailable("i18n"));
            out.suspect(Suspect::File(*id, Aspect::Data));
        }
        Suspect::File(id, Aspect::Locale) => file(cx, *id, out),
        Suspect::Translation(key) if key.is_empty() => {
            let everyone = cx.facts.under(Topic::Translation, "") | cx.facts.under(Topic::LocaleFile, "");
            out.reach(everyone, Signal::File, Reason::LooksUpAnyKey);
        }
        Suspect::Translation(key) => lookups(cx, key, out),
        _ => {}
    }
}

fn file(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let file = &cx.source(id).file;
    out.suspect(Suspect::File(id, Aspect::Read));
    if file.is_added_or_deleted() {
        out.touch(cx.facts.lookup(Topic::Name, LOCALE_LISTER), Signal::Names, Reason::ListsLocales);
    }
    let Some(keys) = file.texts().and_then(|(old, new)| yaml::changed_keys(old, new)) else {
        let is_broken = |it: &Version| it.text.as_deref().is_some_and(|text| yaml::flatten(text).is_none());
        if file.new.as_ref().is_some_and(is_broken) && !file.old.as_ref().is_some_and(is_broken) {
            return out.everything(Reason::LocaleBroken);
        }
        out.unsure(Reason::KeysNotCompared, Wider::Suspect(Suspect::Translation(String::new())));
        return out.traced(id, [Trace::always(How::File, Reason::KeysNotCompared)]);
    };
    out.traced(id, [Trace::always(How::Exact, keys.is_empty().then_some(Reason::OnlyComments))]);
    for key in keys.into_iter().filter(|key| !key.is_empty()) {
        let (path, translation) = (file.path.clone(), Suspect::Translation(key.clone()));
        out.suspect_because(translation.clone(), Reason::TranslationChanged(key.clone()));
        out.note(Note::Symbol(SymbolReport { name: key.clone(), path: path.clone(), change: Edit::Modified }));
        out.note(Note::Gap(Gap { path, symbol: Some(key), reason: Reason::NotLookedUp }, Some(translation)));
    }
}

fn lookups(cx: &Cx<'_>, key: &str, out: &mut Steps) {
    let dots = || key.match_indices('.').map(|(at, _)| at);
    // A lookup may have asked for a tree that holds the key, or for a key under what is now a value.
    let trees = dots().map(|at| &key[..at]).chain([key]);
    let asking =
        cx.facts.lookup_any(Topic::Translation, trees) | cx.facts.under(Topic::Translation, &format!("{key}."));
    out.reach(asking, Signal::Reads, Reason::LooksUp(key.to_owned()));
    if cx.has_drifted() {
        dots().flat_map(|at| [&key[at..], &key[at + 1..]]).for_each(|ending| out.word(ending));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_translation_reaches_who_looked_up_its_key_or_its_tree() {
        let project = Project::new(
            "--- config/locales/en.yml
            en: {cart: {title: Cart, empty: Empty}}
            --- recorded
            title -> translation en.cart.title
            tree -> translation en.cart
            empty -> translation en.cart.empty",
        );
        assert_eq!(project.edit("config/locales/en.yml", "Cart", "Basket").selected(), "title tree");
    }
}
