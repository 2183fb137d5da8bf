//! Reads the constructs in `families/`, whose format `README.md` describes.

use std::fs;
use std::path::Path;

use crate::script;

#[derive(Clone, Default)]
pub struct Construct {
    /// `family/construct`.
    pub name: String,
    /// `minitest` or `rspec`, and the name of the group, if it is a test file.
    pub tests: Option<(String, String)>,
    /// The kind of offer that it builds on.
    pub needs: Option<String>,
    /// Whether it changes what it builds on.
    pub alters: bool,
    pub files: Vec<Template>,
    pub calls: Vec<String>,
    /// A kind, a constant and a method each.
    pub offers: Vec<[String; 3]>,
}

#[derive(Clone)]
pub struct Template {
    pub path: String,
    pub is_optional: bool,
    pub text: String,
}

pub fn constructs() -> Vec<Construct> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracle/families");
    let mut paths: Vec<_> = fs::read_dir(folder).expect("list the families").map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths.iter().flat_map(|path| family(path)).collect()
}

fn family(path: &Path) -> Vec<Construct> {
    let text = fs::read_to_string(path).expect("read a family");
    let family = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut constructs: Vec<Construct> = Vec::new();
    for step in script::steps(&text) {
        let words: Vec<&str> = step.argument.split_whitespace().collect();
        match (step.name, &words[..], constructs.last_mut()) {
            ("construct", [name], _) => {
                constructs.push(Construct { name: format!("{family}/{name}"), ..Construct::default() });
            }
            ("file" | "file?", [path], Some(it)) => {
                it.files.push(Template { path: path.to_string(), is_optional: step.name == "file?", text: step.body });
            }
            ("calls", [], Some(it)) => it.calls.extend(step.body.lines().filter(|it| !it.is_empty()).map(String::from)),
            ("offers", &[kind, constant, method], Some(it)) => it.offers.push([kind, constant, method].map(Into::into)),
            ("needs" | "alters", [kind], Some(it)) => {
                (it.needs, it.alters) = (Some(kind.to_string()), step.name == "alters");
            }
            ("minitest" | "rspec", [_, ..], Some(it)) => it.tests = Some((step.name.into(), step.argument.into())),
            _ => panic!("{}:{}: README.md has no step `{} {}`", path.display(), step.line, step.name, step.argument),
        }
    }
    constructs
}
