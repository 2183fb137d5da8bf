//! The tests that a file's path alone leads to.

use impact_map_format::{Topic, symbols_of};
use impact_selector::{Result, Selector, conventions};

/// The test files that are named after a file, and whose folders mirror its own best.
pub fn conventional_tests<'a>(selector: &'a Selector, path: &str) -> Result<Vec<&'a str>> {
    let (map, mut tests) = (&selector.map, Vec::new());
    if !conventions::is_ruby(path) && !conventions::is_template(path) {
        return Ok(tests);
    }
    for subject in conventions::subjects(path) {
        let mut near = Vec::new();
        for id in symbols_of(&map.lookup(Topic::Subject, &subject)?) {
            let test = map.file(map.locate(id)?.0)?.path.as_str();
            near.extend(conventions::nearness(path, test, &selector.project.config.roots).map(|it| (it, test)));
        }
        let nearest = near.iter().map(|(nearness, _)| *nearness).max();
        tests.extend(near.into_iter().filter(|(nearness, _)| Some(*nearness) == nearest).map(|(_, test)| test));
    }
    Ok(tests)
}
