//! Which test is named after which file.

use std::collections::BTreeSet;

use super::folders::{after_folder, around_folder};
use super::rails::controller_name;
use crate::text::{file_name, stem};

/// The stems of the tests that are written for a file: `user` for `user_test.rb`, `user_spec.rb` or `test_user.rb`.
pub fn subjects(path: &str) -> Vec<String> {
    let of_controller = |name: &str| vec![format!("{}_controller", file_name(name)), file_name(name).to_owned()];
    if let Some((folder, _)) = after_folder(path, "app/views/").and_then(|rest| rest.rsplit_once('/')) {
        return of_controller(folder);
    }
    controller_name(path).map_or_else(|| vec![stem(path).to_owned()], of_controller)
}

pub fn subject_of_test(path: &str) -> &str {
    let name = stem(path);
    name.strip_suffix("_test").or(name.strip_suffix("_spec")).or(name.strip_prefix("test_")).unwrap_or(name)
}

/// The words of a file's name, or of a view's folder, cut so that a plural is the same as its singular.
pub fn name_words(path: &str) -> BTreeSet<&str> {
    let folder = after_folder(path, "app/views/").and_then(|rest| rest.rsplit_once('/'));
    plain_words(folder.map_or(stem(path), |(folder, _)| folder)).collect()
}

/// The words of a path or a name, with no plural endings.
pub fn plain_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let words = words.filter(|word| !matches!(*word, "" | "test" | "spec" | "rb"));
    words.map(|word| ["ies", "y", "s"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word))
}

/// Those that say what it is about, and not what kind of thing it is.
pub fn topic_words(path: &str) -> BTreeSet<&str> {
    let mut words = name_words(path);
    words.retain(|word| !matches!(*word, "controller" | "helper"));
    words
}

/// How well a test's folders mirror a file's: higher is closer, and None is another root or namespace.
pub fn nearness(file: &str, test: &str, roots: &[String]) -> Option<usize> {
    let root_of = |path| {
        let configured = roots
            .iter()
            .map(|root| root.trim_end_matches('/'))
            .find(|root| str::starts_with(path, &format!("{root}/")));
        let by_layout = || {
            ["app/", "lib/", "test/", "spec/"]
                .iter()
                .filter_map(|folder| around_folder(path, folder))
                .map(|(root, _)| root.len())
                .min()
        };
        &path[..configured.map(|root| root.len() + 1).or_else(by_layout).unwrap_or(0)]
    };
    let (file_root, test_root) = (root_of(file), root_of(test));
    if !test_root.is_empty() && test_root != file_root {
        return None;
    }
    let shared = test.rsplit('/').skip(1).filter(|folder| file.rsplit('/').skip(1).any(|own| own == *folder)).count();
    let strange = test[test_root.len()..].matches('/').count().saturating_sub(shared);
    Some((100 + 2 * shared).saturating_sub(strange.saturating_sub(2)))
}
