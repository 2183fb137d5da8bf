//! Scripts, styles and images, which only a browser uses, and the test ids in them and in templates.

use std::collections::BTreeSet;

use impact_model::{ChangedFile, Topic, conventions, text};

use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::File(id, aspect @ (Aspect::Asset | Aspect::Template)) = *suspect else { return };
    let file = &cx.source(id).file;
    test_ids(cx, file, out);
    if aspect == Aspect::Asset {
        asset(cx, file, out);
    }
}

fn asset(cx: &Cx<'_>, file: &ChangedFile, out: &mut Steps) {
    let path = file.path.as_str();
    if file.new.is_none() {
        // An asset pipeline raises when a page asks for an asset that is gone.
        out.touch(
            cx.facts.lookup(Topic::Name, text::stem(path)),
            Signal::Static,
            Reason::RunsCodeNaming(path.to_owned()),
        );
    }
    let controller = conventions::stimulus_name(path);
    let naming = cx.facts.lookup_any(Topic::Name, &controller);
    // The pages that a recorded system test visits are known, and those of the others are not.
    for test in cx.facts.test_files().filter(|it| conventions::may_drive_a_browser(&it.path)) {
        if naming.is_empty() || test.cases.is_empty() {
            out.pick(&test.path, None, Signal::Convention, Reason::BrowserMayLoad(path.to_owned()));
        }
    }
    if let Some(name) = controller {
        out.word(&name);
        out.touch(naming, Signal::Names, Reason::RendersStimulusController(name));
    }
}

/// The tests that name a `data-testid` which came or went, recorded or not.
fn test_ids(cx: &Cx<'_>, file: &ChangedFile, out: &mut Steps) {
    let Some((old, new)) = file.texts() else { return };
    let ids =
        |text| impact_syntax::test_ids(&String::from_utf8_lossy(text)).map(str::to_owned).collect::<BTreeSet<_>>();
    for id in ids(old).symmetric_difference(&ids(new)) {
        out.touch(cx.facts.lookup(Topic::Name, id), Signal::Names, Reason::NamesTestId(id.clone()));
        out.word(id);
        out.note(Note::TestId(id.clone()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_stimulus_controller_selects_the_pages_that_name_it() {
        let project = Project::new(
            r#"--- app/javascript/controllers/menu_controller.js
            open()
            --- app/views/home.html.erb
            <div data-controller="menu">
            --- recorded
            home -> app/views/home.html.erb
            other ->"#,
        );
        assert_eq!(project.edit("app/javascript/controllers/menu_controller.js", "open", "close").selected(), "home");
    }
}
